"""Warnings about content that an import did not bring along."""

from orchestrata.git import importing
from orchestrata.models import Repository

_LFS = (
    "It uses Git LFS, whose content is not hosted here. Checks get pointer files. So do clones, "
    "which cannot push new LFS files, unless a .lfsconfig on trunk names your LFS server."
)


def warnings(repository: Repository) -> list[str]:
    return [_LFS] if importing.uses_lfs(repository.git, repository.tip) else []
