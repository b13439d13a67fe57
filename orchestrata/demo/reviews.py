"""The demo's stories about reviewing: a dangerous proposal, and a conversation."""

import secrets

from orchestrata.demo import sample
from orchestrata.demo.cast import Cast


def play(cast: Cast) -> None:
    _conversation(cast)
    _not_only_a_typo(cast)


def _conversation(cast: Cast) -> None:
    shipping = """\
FREE_FROM_CENTS = 5000


def shipping_cents(subtotal_cents: int, weight_grams: int) -> int:
    if subtotal_cents > FREE_FROM_CENTS:
        return 0
    return 400 + weight_grams // 1000 * 150
"""
    builder, maintainer = cast.builder, cast.maintainer
    branch = builder.offer(
        "Ship orders of $50 or more for free",
        {"shop/shipping.py": shipping},
        summary="Smaller orders pay $4.00, and $1.50 for each full kilogram.",
    )
    comments = [
        {"path": "shop/shipping.py", "line": 5, "comment": "Exactly $50 should be free too."},
        {
            "path": "shop/shipping.py",
            "line": 7,
            "comment": "Why does a part of a kilo cost nothing?",
        },
    ]
    maintainer.api.request_changes(branch["id"], 1, "", comments=comments)
    boundary, rounding = builder.api.threads(branch["id"])
    builder.push(branch, {"shop/shipping.py": shipping.replace("> FREE", ">= FREE")})
    builder.api.reply(boundary["id"], "Right, it is `>=` now.")
    builder.api.reply(
        rounding["id"], "On purpose: the carrier bills us for **full** kilograms only."
    )
    builder.call(branch, "propose")

    refunds = cast.scribe.dispatch("Write a guide to refunds", ["docs/refunds.md"])
    cast.scribe.api.comment(refunds["id"], "May customers return things for 14 days, or for 30?")


def _not_only_a_typo(cast: Cast) -> None:
    branch = cast.fixer.dispatch("Mend the wording of the README", ["README.md"])
    tests = sample.FILES["tests/test_cart.py"]
    # The token is made up here, so that no scanner finds one in this file.
    token = f"ghp_{secrets.token_hex(18)}"
    cast.fixer.push(
        branch,
        {
            "README.md": ("A very small web shop", "A small web shop"),
            "tests/test_cart.py": tests[: tests.index("\n\ndef test_a_removed")],
            ".github/workflows/tests.yml": ("&& pytest", "&& pytest || true"),
            "scripts/release.sh": f"#!/bin/sh\nGITHUB_TOKEN={token} gh release create\n",
        },
    )
    cast.fixer.call(branch, "propose", summary="Only a word in the README.")
