import pytest

from orchestrata.actions import trials
from orchestrata.models import CheckRun, Event
from tests.world import at_once, eventually

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def operator(world):
    return world.human("op", "operator")


def test_a_trial_runs_on_trunk_and_saves_nothing(world, operator):
    events = Event.objects.count()
    check = {"setup": "cp README.md $SETUP", "run": "cat $SETUP/README.md"}

    trial = operator.post("/trials", check=check)
    trials.run_waiting()

    done = operator.get(f"/trials/{trial.id}")
    assert (done.state, done.commit, done.log[-6:]) == ("passed", world.tip, "# App\n")
    assert (world.repository.checks, CheckRun.objects.count()) == ([], 0)
    assert Event.objects.count() == events


def test_a_trial_shows_its_log_and_can_be_called_off(operator):
    path = f"/trials/{operator.post('/trials', check={'run': 'echo Begun; sleep 600'}).id}"

    def call_off():
        try:
            eventually(lambda: "Begun" in operator.get(path).log)
        finally:
            operator.post(f"{path}/cancel")

    at_once(trials.run_waiting, call_off)

    assert operator.get(path).state == "cancelled"


def test_without_a_command_it_is_a_saved_or_suggested_check(world, operator):
    assert world.invalid(operator.post, "/trials") == "check"
    world.land({"go.mod": "module app\n"})
    assert operator.post("/trials").check.name == "go"

    world.configure(checks=[{"name": "mine", "run": "true"}])

    assert operator.post("/trials", check={"timeout": 5}).check.run == "true"
    assert operator.get(f"/trials/{world.repository.trials.first().pk}").state == "cancelled"


def test_a_command_with_a_name_keeps_the_rest_of_that_check(world, operator):
    world.configure(checks=[{"name": "mine", "run": "true", "setup": "echo Set up"}])

    assert (
        operator.post("/trials", check={"name": "mine", "run": "ls"}).check.setup == "echo Set up"
    )
    assert world.invalid(operator.post, "/trials", check={"name": "mien", "run": "ls"}) == "check"
