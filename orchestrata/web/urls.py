from django.contrib.auth.views import LogoutView
from django.urls import include, path

from orchestrata.web import account, branch, events, health, inbox, tasks

repository_pages = [
    path("", inbox.inbox, name="inbox"),
    path("branches/<int:id>", branch.branch_page, name="branch"),
    path("branches/<int:id>/<int:revision>/files/<int:index>", branch.file_diff, name="file-diff"),
    path("tasks", tasks.board, name="tasks"),
    path("tasks/new", tasks.new_task, name="new-task"),
    path("tasks/<int:id>", tasks.task_page, name="task"),
    path("events", events.history, name="events"),
    path("events/<int:id>", events.event_page, name="event"),
]

urlpatterns = [
    path("", inbox.home, name="home"),
    path("healthz", health.healthz),
    path("sign-in", account.SignIn.as_view(), name="sign-in"),
    path("sign-in/<str:secret>", account.follow_link, name="sign-in-link"),
    path("sign-out", LogoutView.as_view(), name="sign-out"),
    path("account", account.account, name="account"),
    path("r/<str:repo>/", include(repository_pages)),
]
