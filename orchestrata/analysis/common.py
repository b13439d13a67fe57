"""Names that say nothing about a repository, because the language or its libraries have them."""

import collections
import datetime
import decimal
import functools
import io
import logging
import pathlib
import re
import sqlite3
import subprocess
import threading
import types
import unittest

from orchestrata.analysis import go, python

_PYTHON_TYPES = (
    *(str, bytes, list, dict, set, int, float, Exception, OSError, type, collections.deque),
    *(datetime.datetime, decimal.Decimal, io.StringIO, logging.Logger, pathlib.Path, re.Match),
    *(re.Pattern, sqlite3.Connection, sqlite3.Cursor, subprocess.Popen, threading.Thread),
    *(threading.Condition, unittest.TestCase, functools.partial, property, types.FunctionType),
)
_EVERYWHERE = """
    body close code config content context count data done end error errors get headers id index
    init key keys kind label length line load log message method name next open options output
    params parse path query read reset result run send set size start state status stop text
    timeout title type url value values version write
"""
_JAVASCRIPT = """
    add apply at bind call catch charAt clear concat constructor default delete emit endsWith
    entries every fill filter finally find findIndex flat flatMap forEach from has includes
    indexOf join json map match off on once pipe pop prototype push reduce reject replace
    resolve reverse shift slice some sort splice split stack startsWith substring test then
    toJSON toLowerCase toString toUpperCase trim unshift valueOf
"""
_JAVASCRIPT_GLOBALS = """
    AbortController Array Blob Boolean Buffer Date Error Event File FormData Function Headers
    JSON Map Math Number Object Omit Partial Pick Promise ReadableStream Record RegExp Request
    Response Set String Symbol TextDecoder TextEncoder URL URLSearchParams WebSocket afterAll
    afterEach beforeAll beforeEach console crypto describe document expect exports fetch it jest
    module performance process require setTimeout structuredClone test undefined vi window
"""
_GO = """
    Add Bytes Close Context Done Err Error Errorf Fatal Fatalf Get Header Helper Len Lock Log
    Name Next Print Printf Println Read Reset Run Set Size Start Stop String Type Unlock Value
    Wait Write WriteString
"""

# On a value of unknown type, such a member is more likely the platform's than the repository's.
MEMBERS = {
    "python": {*_EVERYWHERE.split(), *(name for kind in _PYTHON_TYPES for name in dir(kind))},
    "javascript": {*_EVERYWHERE.split(), *_JAVASCRIPT.split()},
    "go": set(_GO.split()),
}
GLOBALS = {
    "python": python.BUILT_IN,
    "javascript": set(_JAVASCRIPT_GLOBALS.split()),
    "go": go.BUILT_IN,
}
