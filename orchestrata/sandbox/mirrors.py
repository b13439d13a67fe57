"""How the server's user reaches packages: the proxies, mirrors and certificates for a set-up.

Only settings about where packages come from are passed on, and only to a set-up.
"""

import configparser
import netrc
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

_PIP = (
    "index.url|extra.index.url|no.index|find.links|trusted.host|proxy|cert|client.cert"
    "|constraint|timeout|default.timeout|retries"
)
_NPM = "(@.+:)?registry|//.+|_auth.*|(https.)?proxy|noproxy|cafile|ca|strict.ssl|nodedir"
_GO = "GO(PROXY|NOPROXY|PRIVATE|SUMDB|NOSUMDB|INSECURE)"
_VARIABLES = re.compile(
    rf"(https?|all|no)_proxy|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CAINFO"
    rf"|NODE_EXTRA_CA_CERTS|PIP_({_PIP})|NPM_CONFIG_({_NPM})|{_GO}|COREPACK_NPM_\w+"
    r"|UV_(\w*INDEX\w*|FIND_LINKS|NATIVE_TLS|INSECURE_HOST|HTTP_TIMEOUT)"
    r"|YARN_(\w*REGISTRY\w*|NPM_AUTH_\w+|HTTPS?_PROXY)|POETRY_HTTP_BASIC_\w+",
    re.IGNORECASE,
)
_SECRET_NAME = re.compile("auth|token|password", re.IGNORECASE)
_LOGIN = re.compile(r"://([^/\s]+)@")
_HOST = re.compile(r"://(?:[^/\s]+@)?([\w.-]+)")
_LOCAL_PATH = re.compile(r"(?:^|[\s,=\"']|file://)(/[^/\s,|\"'][^\s,|\"']*)")


@dataclass(frozen=True)
class Mirrors:
    variables: Mapping[str, str] = field(default_factory=dict)
    # The contents of settings files, by their paths in the set-up's home.
    files: Mapping[str, str] = field(default_factory=dict)
    # The certificates and local indexes that the settings name.
    paths: tuple[Path, ...] = ()
    # Longest first, so that hiding one leaves no part of another.
    credentials: tuple[str, ...] = ()


def discover(environment: Mapping[str, str]) -> Mirrors:
    home = Path(environment.get("HOME") or Path.home())
    config = Path(environment.get("XDG_CONFIG_HOME") or home / ".config")
    pip, npm = _pip(environment, home, config), _npm(environment, home)
    go = {k: v for k, v in _pairs(config / "go/env") if re.fullmatch(_GO, k)}
    variables = go | {k: v for k, v in environment.items() if _VARIABLES.fullmatch(k)}
    # Neither uv nor Yarn 2 reads the settings of the tool that it stands in for.
    index = variables.get("PIP_INDEX_URL") or pip.get("index-url")
    if index and not any(re.match("UV_.*INDEX", name) for name in variables):
        variables["UV_DEFAULT_INDEX"] = index
    if registry := npm.get("registry"):
        variables.setdefault("YARN_NPM_REGISTRY_SERVER", registry)
    uv = _read(config / "uv/uv.toml") or _read(Path("/etc/uv/uv.toml"))
    settings = [*variables.items(), *pip.items(), *npm.items()]
    said = "\n".join([*(value for _, value in settings), uv])
    logins = _logins(home / ".netrc", set(_HOST.findall(said)))
    files = {
        ".config/pip/pip.conf": f"[global]\n{_lines(pip)}",
        ".config/uv/uv.toml": uv,
        ".npmrc": _lines(npm),
        ".netrc": "".join(f'machine {h} login "{u}" password "{p}"\n' for h, u, p in logins),
    }
    credentials = {*_credentials(settings, said), *(password for _, _, password in logins)}
    plain = "\n".join(value for name, value in settings if not _SECRET_NAME.search(name))
    return Mirrors(
        variables,
        files,
        tuple(_local_paths(plain)),
        tuple(sorted(filter(None, credentials), key=len, reverse=True)),
    )


def _pip(environment: Mapping[str, str], home: Path, config: Path) -> dict[str, str]:
    files = [
        *map(Path, ("/etc/xdg/pip/pip.conf", "/etc/pip.conf")),
        home / ".pip/pip.conf",
        config / "pip/pip.conf",
        Path(environment.get("PIP_CONFIG_FILE", "")),
    ]
    parser = configparser.RawConfigParser(strict=False)
    for file in files:
        with suppress(configparser.Error):
            parser.read_string(_read(file))
    return {
        name.replace("_", "-"): " ".join(value.split())
        for section in filter(parser.has_section, ("global", "install"))
        for name, value in parser.items(section)
        if re.fullmatch(_PIP, name)
    }


def _npm(environment: Mapping[str, str], home: Path) -> dict[str, str]:
    own = environment.get("NPM_CONFIG_USERCONFIG") or home / ".npmrc"
    files = ("/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", own)
    return {
        name: re.sub(r"\$\{(\w+)\}", lambda found: environment.get(found[1], ""), value)
        for file in files
        for name, value in _pairs(Path(file))
        if re.fullmatch(_NPM, name)
    }


def _logins(file: Path, hosts: set[str]) -> list[tuple[str, str, str]]:
    """Returns the host, user and password of each `.netrc` entry that is for one of `hosts`."""
    try:
        known = netrc.netrc(file).hosts
    except (OSError, netrc.NetrcParseError):
        return []
    return [(host, known[host][0], known[host][2] or "") for host in sorted(hosts & known.keys())]


def _credentials(settings: Iterable[tuple[str, str]], said: str) -> Iterator[str]:
    for login in _LOGIN.findall(said):
        password = login.rpartition(":")[2]
        yield from (login, password, unquote(password))
    for name, value in settings:
        if _SECRET_NAME.search(name) and value not in ("true", "false"):
            yield value.strip("\"'")
            # npm stores a password in Base64.
            with suppress(ValueError):
                yield b64decode(value.strip("\"'"), validate=True).decode().rpartition(":")[2]


def _local_paths(said: str) -> list[Path]:
    named = [Path(each) for each in _LOCAL_PATH.findall(said)]
    # A local index links to files beside its `simple` folder.
    widened = (path.parent if path.name == "simple" else path for path in named)
    found = set()
    for path in widened:
        with suppress(OSError):
            found |= {path} if path.is_file() or path.is_dir() else set()
    return sorted(found)


def _pairs(file: Path) -> list[tuple[str, str]]:
    split = (line.partition("=") for line in _read(file).splitlines())
    return [(name.strip(), value.strip()) for name, equals, value in split if equals]


def _lines(settings: Mapping[str, str]) -> str:
    return "".join(f"{name}={value}\n" for name, value in settings.items())


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="replace")
    except OSError:
        return ""
