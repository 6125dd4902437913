"""Default moderated fits beside an installed mgm. Run it from the root of the repository.

python -m benches.moderators speed FILE COLUMN... MODERATOR
python -m benches.moderators accuracy    # wrong and missed changes and edges of both
"""

import argparse

import numpy as np

from benches.mgm import Found, Problem, time_both
from validation import moderators as study

SCENARIOS = {
    "One change": study.Scenario(change=study.CHANGE),
    "Curved means": study.NULLS["Curved means"],
    "Growing spreads": study.NULLS["Growing spreads"],
}


def score(results: list[Found], is_moderated: bool) -> dict[str, str]:
    """The share of the true and of the other pairs that were found."""
    names, scores = study.NAMES, {}
    pairs = {(a, b) for k, a in enumerate(names) for b in names[k + 1 :]}
    ring = {tuple(sorted(pair)) for pair in zip(names, np.roll(names, 1).tolist(), strict=True)}
    for kind, true in {"change": {study.MIDDLE} if is_moderated else set(), "edge": ring}.items():
        for outcome, among in {"found": true, "wrong": pairs - true}.items():
            if hits := [(kind, *pair) in found for found in results for pair in among]:
                scores[f"{kind}s {outcome}"] = f"{np.mean(hits):.1%}"
    return scores


def accuracy(replicates: int, kinds: list[str]) -> None:
    for kind in kinds:
        for name, scenario in SCENARIOS.items():
            tables = study.data_sets(kind, scenario, np.random.default_rng(1), replicates)
            problems = [Problem(table, is_moderated=True) for table in tables]
            for method, results in {
                "ours": [problem.ours()[1] for problem in problems],
                "mgm, CV": [problem.mgm()[0] for problem in problems],
                "mgm, EBIC": [problem.mgm("EBIC")[0] for problem in problems],
            }.items():
                print(kind, name, method, score(results, bool(scenario.change)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("speed")
    command.add_argument("file")
    command.add_argument("columns", nargs="+")
    command.add_argument("--runs", type=int, default=1)
    command.set_defaults(run=time_both, is_moderated=True)
    command = commands.add_parser("accuracy")
    command.add_argument("--replicates", type=int, default=10)
    command.add_argument("--kinds", nargs="+", default=["continuous", "ordinal"])
    command.set_defaults(run=accuracy)
    options = vars(parser.parse_args())
    options.pop("run")(**options)


if __name__ == "__main__":
    main()
