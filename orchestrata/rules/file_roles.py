"""What a file is for, as far as its path tells: tests, CI, a test runner or a changelog."""

import re

_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:(?:\w+[_-])?tests?|__tests__|specs?|e2e|testdata|__snapshots__|__mocks__)/", re.I
)
_TEST_NAME = re.compile(
    r"^test[_-]|^tests?\.\w+$|[._-](?:tests?|spec|test-d|e2e|e2e-spec|cy)\.\w+$"
    r"|[a-z](?:Tests?|Spec|IT)\.\w+$|\.(?:bats|feature)$"
)
_COLLECTED = {
    "python": re.compile(r"(?:^|/)(?:tests?|test_[^/]*|[^/]*_test)\.py$"),
    "go": re.compile(r"(?:^|/)[^_./][^/]*_test\.go$"),
    "javascript": re.compile(
        r"(?:^|[/._-])(?:test|spec|test-d|e2e|cy)\.\w+$|(?:^|/)(?:__tests__/|test-[^/]*$)"
    ),
}
_PASSED_OVER = {
    "python": re.compile(r"(?:^|/)(?:\.[^/]+|build|dist|venv|node_modules)/"),
    "go": re.compile(r"(?:^|/)(?:[._][^/]+|testdata|vendor)/"),
    "javascript": re.compile(r"(?:^|/)(?:node_modules|dist)/"),
}
_CI = re.compile(
    r"(?:\.(?:github|gitea|forgejo)/(?:workflows|actions)|\.gitlab/ci|\.?ci|\.circleci|\.buildkite"
    r"|\.woodpecker|\.?azure-pipelines|\.semaphore|\.teamcity|\.tekton|\.builds|\.?zuul\.d)/"
    r"(?!.*\.(?:md|rst)$)"
    r"|(?:.*/)?(?:Jenkinsfile[^/]*|[^/]*\.jenkinsfile|\.drone\.(?:star|jsonnet)|\.cirrus\.star"
    r"|(?:[^/]*\.gitlab-ci|\.travis|\.woodpecker|\.drone|\.cirrus|\.?appveyor|\.?zuul|\.?buildkite"
    r"|\.?azure-pipelines[^/]*|bitbucket-pipelines|cloudbuild|buildspec)\.ya?ml)$",
    re.DOTALL,
)
_RUNNER = re.compile(
    r"\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py|\.coveragerc(?:\.toml)?|\.?codecov\.ya?ml"
    r"|(?:jest|vitest|playwright|cypress|karma|ava|wdio|nyc)(?:[.-][\w-]+)?\.(?:config|conf|workspace)"
    r"(?:\.[\w-]+)?\.(?:[cm]?[jt]s|json)|\.(?:mocharc|nycrc|c8rc|taprc)(?:\.\w+)?|mocha\.opts"
    r"|phpunit\.xml(?:\.dist)?|\.rspec|nextest\.toml|\.testcoverage\.ya?ml"
)
_NEWS_FRAGMENT = re.compile(
    r"(?:^|/)(?:\.changeset|\.?changes|changelogs?(?:\.d)?|news(?:\.d|fragments)?|releasenotes)/"
    r"(?:[^/]+/)*[^/]+\.(?:md|rst|txt|ya?ml|feature|bugfix|doc|removal|misc)$",
    re.IGNORECASE,
)


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def is_test(path: str) -> bool:
    """Whether the file holds tests, or the helpers and data beside them."""
    return has_test_name(path) or bool(_TEST_FOLDER.search(path))


def has_test_name(path: str) -> bool:
    return bool(_TEST_NAME.search(name_of(path)))


def is_collected(family: str, path: str) -> bool:
    """Whether the language's usual runners, at their default settings, would run the file."""
    return bool(_COLLECTED[family].search(path)) and not _PASSED_OVER[family].search(path)


def is_ci(path: str) -> bool:
    return bool(_CI.match(path))


def is_runner_config(path: str) -> bool:
    return bool(_RUNNER.fullmatch(name_of(path)))


def is_news_fragment(path: str) -> bool:
    return bool(_NEWS_FRAGMENT.search(path))
