from django.contrib.auth.views import LogoutView
from django.urls import include, path, re_path

from orchestrata.web import (
    account,
    branches,
    checks,
    diffs,
    events,
    groups,
    health,
    inbox,
    provenance,
    queue,
    rollbacks,
    settings,
    tasks,
    threads,
    trunk,
)

repository_pages = [
    path("", inbox.inbox, name="inbox"),
    path("branches/<int:id>", branches.branch_page, name="branch"),
    path("branches/<int:id>/rollback", rollbacks.rollback_page, name="rollback"),
    path(
        "branches/<int:id>/revisions/<int:revision>/files/<int:index>",
        diffs.revision_file,
        name="revision-file",
    ),
    path("branches/<int:id>/revisions/<int:revision>/viewed", diffs.viewed, name="viewed"),
    path("threads/<int:id>", threads.thread_page, name="thread"),
    re_path(
        r"^diff/(?P<old>[0-9a-f]{40})/(?P<new>[0-9a-f]{40})/(?P<index>[0-9]{1,9})$",
        diffs.file_diff,
        name="file-diff",
    ),
    path("groups/new", groups.new_group, name="new-group"),
    path("groups/<int:id>", groups.group_page, name="group"),
    path("settings", settings.gate_page, name="gate-settings"),
    path("queue", queue.queue_page, name="queue"),
    path("checks", checks.history_page, name="checks"),
    path("checks/<int:id>", checks.check_page, name="check"),
    path("trunk", trunk.history, name="trunk"),
    path("trunk/rollback", rollbacks.identity_rollback_page, name="identity-rollback"),
    path("provenance", provenance.graph_page, name="provenance"),
    path("state", provenance.state_page, name="state"),
    path("state/<path:key>", provenance.key_page, name="state-key"),
    path("tasks", tasks.board, name="tasks"),
    path("tasks/new", tasks.new_task, name="new-task"),
    path("tasks/<int:id>", tasks.task_page, name="task"),
    path("events", events.history, name="events"),
    path("events/<int:id>", events.event_page, name="event"),
]

urlpatterns = [
    path("", inbox.home, name="home"),
    path("healthz", health.healthz),
    path("metrics", health.metrics),
    path("sign-in", account.SignIn.as_view(), name="sign-in"),
    path("sign-in/<str:secret>", account.follow_link, name="sign-in-link"),
    path("sign-out", LogoutView.as_view(), name="sign-out"),
    path("account", account.account, name="account"),
    path("settings/repositories", settings.repositories_page, name="repositories"),
    path("settings/identities", settings.identities_page, name="identities"),
    path("r/<str:repo>/", include(repository_pages)),
]
