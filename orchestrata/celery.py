"""The Celery application. Rows in the database are the jobs; a message only wakes a worker."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "orchestrata.settings")

app = Celery("orchestrata")
app.config_from_object("django.conf:settings", namespace="CELERY")
