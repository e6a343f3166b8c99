"""Mine planted tables, and count the texts that their true grammar does not allow.

python -m benchmarks.planted [--seeds 20] [--pairs 30 60 150 600] [--tables shop people] [--languages en de pl]
"""

import argparse
from itertools import product
from statistics import fmean

from benchmarks.planted import TABLES, score
from benchmarks.planted.tables import LANGUAGES


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--pairs", type=int, nargs="+", default=[30, 60, 150, 600])
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--languages", nargs="+", choices=LANGUAGES, default=list(LANGUAGES))
    args = parser.parse_args()
    for table, language, pairs in product(args.tables, args.languages, args.pairs):
        if table == "games" and language != "en":
            continue
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        scores = {seed: score(table, language, pairs, seed) for seed in seeds}
        ok, full, stated = (fmean(getattr(each, name) for each in scores.values()) for name in ("ok", "full", "stated"))
        false = sum(len(each.false) for each in scores.values())
        print(f"{table} {language} {pairs} pairs: {false} false; ok {ok:.0%}, full {full:.0%}, stated {stated:.0%}")
        for seed, each in scores.items():
            if each.false:
                print(f"  seed {seed}, {len(each.false)} texts, such as: {each.false[0]}", flush=True)


if __name__ == "__main__":
    main()
