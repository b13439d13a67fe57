import pytest
from django.test import Client


@pytest.fixture
def signed_in():
    def client_of(player):
        client = Client()
        client.force_login(player.identity)
        return client

    return client_of


@pytest.fixture
def browser(world, signed_in):
    """Django's test client, signed in as the reviewer."""
    return signed_in(world.reviewer)
