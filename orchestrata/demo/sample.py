"""The sample project: a very small shop."""

NAME = "shop"

FILES = {
    ".github/workflows/tests.yml": """\
on: [push, pull_request]
jobs:
  tests:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pip install pytest && pytest
""",
    "README.md": """\
# Shop

A very small web shop: a cart, a checkout and a payment gateway.

## Running it

    python -m shop
""",
    "config/app.toml": """\
[payments]
gateway = "https://payments.example"
timeout_seconds = 10

[features]
gift_cards = false
""",
    "migrations/0001_orders.sql": """\
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer TEXT NOT NULL,
    total_cents INTEGER NOT NULL,
    legacy_reference TEXT
);
""",
    "shop/__init__.py": "",
    "shop/cart.py": '''\
"""A customer's cart."""

from dataclasses import dataclass, field


@dataclass
class Cart:
    prices: dict[str, int] = field(default_factory=dict)
    quantities: dict[str, int] = field(default_factory=dict)

    def add(self, item: str, price_cents: int, quantity: int = 1) -> None:
        self.prices[item] = price_cents
        self.quantities[item] = self.quantities.get(item, 0) + quantity

    def remove(self, item: str) -> None:
        del self.prices[item]
        del self.quantities[item]

    def subtotal(self) -> int:
        return sum(self.prices[item] * count for item, count in self.quantities.items())

    def total(self, tax_rate: float) -> int:
        return int(self.subtotal() * (1 + tax_rate))
''',
    "shop/checkout.py": '''\
"""Turning a cart into an order."""

from shop.cart import Cart
from shop.payments import charge

TAX_RATE = 0.2


def check_out(cart: Cart, card: str) -> str:
    amount = cart.total(TAX_RATE)
    return charge(card, amount)
''',
    "shop/payments.py": '''\
"""Talking to the payment gateway."""

from shop import gateway


def charge(card: str, amount_cents: int) -> str:
    response = gateway.post("/charges", card=card, amount=amount_cents)
    return response["id"]
''',
    "tests/test_cart.py": """\
from shop.cart import Cart


def test_the_subtotal_adds_up():
    cart = Cart()
    cart.add("tea", 250, quantity=2)
    assert cart.subtotal() == 500


def test_a_removed_item_costs_nothing():
    cart = Cart()
    cart.add("tea", 250)
    cart.remove("tea")
    assert cart.subtotal() == 0
""",
}
