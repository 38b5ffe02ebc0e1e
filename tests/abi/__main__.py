"""The full comparison with real compilers. Run `python -m abi` in tests/."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import click
from compilers import TARGETS

from abi import recording
from abi.differential import mismatches

BATCH = 200


def compare(target, count, seed):
    return [
        mismatch
        for start in range(0, count, BATCH)
        for mismatch in mismatches(target, f"{seed}.{start}", min(BATCH, count - start))
    ]


@click.command()
@click.argument("targets", nargs=-1, type=click.Choice(TARGETS))
@click.option("--count", default=2000, type=click.IntRange(1), help="Types for each target.")
@click.option("--seed", default=0)
@click.option("--record", is_flag=True, help="Rewrite the recorded answers instead.")
def main(targets, count, seed, record):
    """Compare random types with each target's compiler, and show the shortest mismatches."""
    targets, failed = targets or TARGETS, False
    job = recording.record if record else partial(compare, count=count, seed=seed)
    with ProcessPoolExecutor() as pool:
        for target, found in zip(targets, pool.map(job, targets), strict=True):
            total = recording.COUNT if record else count
            summary = f"{target}: {len(found)} mismatches in {total} types"
            click.echo("\n".join([summary, *sorted(found, key=len)[:3]]))
            failed |= bool(found)
    sys.exit(failed)


if __name__ == "__main__":
    main()
