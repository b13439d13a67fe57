"""What a long history costs: old commits for a dispatch, and old branches for a push."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.bench import compared, median, medians, running, timed
from tests.clones import TRUNK_REF, Clone

SAMPLES = 30


def old_base(_source):
    """Dispatches plans that were made against the first commits of a long history."""

    def at(commits):
        with TemporaryDirectory() as scratch:
            source = Clone.init(Path(scratch, "source"))
            files = ({f"src/{n % 20}/{n % 400}.txt": f"{n}\n"} for n in range(commits))
            source.import_commits([(TRUNK_REF, None, each) for each in files])
            oldest = source.git("rev-list", "--reverse", "HEAD").split()[:SAMPLES]
            with running(source.path) as bench:
                took = [timed(bench.dispatch, base=base, paths=[f"{base}.txt"]) for base in oldest]
        return {"first dispatch": round(took[0], 1), "dispatch": median(took)}

    return compared(at(10_000), at(100_000))


def pile(source):
    """The two servers take turns, so that the machine's own ups and downs reach both alike."""

    def sample(bench, number):
        branch, took = bench.offer({f"sample/{number}.txt": "A line\n"})
        took["fetch"] = timed(bench.follow_trunk)
        return took | {"promote": bench.promote(branch)}

    with running(source) as small, running(source) as large:
        for bench, promotions in ((small, 50), (large, 1425)):
            bench.land_many([{f"old/{n % 40}/{n}.txt": f"{n}\n"} for n in range(promotions)])
            # Otherwise the clone's own loose refs and packs would be what is measured.
            bench.clone.git("-c", "gc.autoDetach=false", "gc", "--quiet", "--force")
        pairs = [(sample(small, n), sample(large, n)) for n in range(SAMPLES)]
    return compared(*map(medians, zip(*pairs, strict=True)))
