"""How good a model of E2E is: on the records as they are, with unseen values, with fewer attributes, and steered.

    python -m benchmarks.quality data/e2e/test.parquet [--model restaurants] [--show N]

Slot errors come from `slot_errors.py`, which shares nothing with the product's check. They count held drafts too.
"""

import argparse
import itertools
import random

from benchmarks.slot_errors import find_matches, slot_errors
from treeplan.metrics.scores import score
from treeplan.opening import open_engine
from treeplan.records.examples import load_examples
from treeplan.settings import Columns, Steering

NAMES = [
    *["Vrellik Oszmund Works", "Quarnby Cross", "The Very Old Lantern House of Tea", "St. Olaf's Church", "<unk>"],
    *["Łęgi Øvre Café", "iFold XR-2/b", "東屋", "मसाला घर", "AT&T Park", "The Italian Job", "Bar 5", "No. 30", "Yes!"],
    *["Étoile d'Or", "Пельменная № 1", "مطعم الشام", "Cheap Joe's", "The Riverside Arms", "Kids' Corner", "1847"],
    *["Mr. & Mrs. Oyelaran-Whitcombe's Supper Rooms (Upstairs)", "Ούζο & Μεζές"],
]
CUISINES = [
    *["Peruvian", "Ethiopian", "Korean", "Middle Eastern", "Sri Lankan", "Tex-Mex", "Afghan", "Modern European"],
    *["Sichuan", "Québécois"],
]


def with_unseen_values(record, rng):
    name, near = rng.sample(NAMES, 2)
    unseen = {"name": name, "near": near, "food": rng.choice(CUISINES)}
    return tuple((key, unseen.get(key, value)) for key, value in record)


def subset(record, rng, keep_name):
    pool = [attribute for attribute in record if not keep_name or attribute[0] != "name"]
    kept = rng.sample(pool, rng.randint(2 - keep_name, len(pool) - 1))
    return tuple(attribute for attribute in record if attribute in kept or attribute not in pool)


def report(title, records, rows, show):
    texts = [row.description or row.draft or "" for row in rows]
    errors = [slot_errors(record, text) for record, text in zip(records, texts, strict=True)]
    ok = [row.status == "ok" for row in rows]
    cut = [
        any(value not in text for key, value in record if key in ("name", "near") or value in CUISINES)
        for record, text in zip(records, texts, strict=True)
    ]
    print(
        f"| {title} | {len(rows)} | {100 * sum(ok) / len(rows):.1f}% "
        f"| {100 * sum(e.total for e in errors) / sum(e.slots for e in errors):.2f}% "
        f"| {sum(passed and e.total > 0 for passed, e in zip(ok, errors, strict=True))} "
        f"| {sum(passed and broken for passed, broken in zip(ok, cut, strict=True))} |"
    )
    faulty = (
        case for case in zip(records, rows, texts, errors, strict=True) if case[1].status != "ok" or case[3].total
    )
    for record, row, text, error in itertools.islice(faulty, show):
        print(f"    {[value for _, value in record]}\n    {text} {row.issues} {error[:4]}")


def adjacency(examples, rows):
    """How often two attributes stand side by side in a reference: those merged at the first layer, and the others."""
    seen = {True: [], False: []}
    for example, row in zip(examples, rows, strict=True):
        groups = [set(group.keys) for group in row.tree if group.layer == 1]
        for reference in example.references:
            order = list(dict.fromkeys(match.key for match in find_matches(example.record, reference)))
            neighbours = [set(pair) for pair in itertools.pairwise(order)]
            for pair in map(set, itertools.combinations(dict(example.record), 2)):
                seen[any(pair <= group for group in groups)].append(pair in neighbours)
    return [100 * sum(seen[merged]) / max(1, len(seen[merged])) for merged in (True, False)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("input", help="a file written by `treeplan prepare e2e`")
    parser.add_argument("--model", default="restaurants")
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print N held or faulty rows of each set")
    args = parser.parse_args()

    engine = open_engine(args.model, reuse=False)
    examples = load_examples(args.input, Columns())
    records, rng = [example.record for example in examples], random.Random(0)
    rows = engine.describe_values(records)
    scores = score([row.description or row.draft or "" for row in rows], examples).overall()
    print(", ".join(f"{name} {value:.2f}" for name, value in scores.items()))
    merged, others = adjacency(examples, rows)
    print(f"Side by side in references: {merged:.1f}% of pairs merged at layer 1, {others:.1f}% of the others\n")

    print(
        "| Records | Rows | `ok` | Slot errors | `ok` with a slot error | `ok` with a value not whole |\n"
        + "|---" * 6
        + "|"
    )
    report("As they are", records, rows, args.show)
    unseen = [with_unseen_values(record, rng) for record in records]
    for title, changed in {
        "Unseen names, landmarks and cuisines": unseen,
        "Subsets that keep the name": [subset(record, rng, True) for record in unseen],
        "Any subsets": [subset(record, rng, False) for record in unseen],
    }.items():
        report(title, changed, engine.describe_values(changed), args.show)
    orders = [tuple(rng.sample(list(dict(record)), 2)) for record in records]
    steered = [
        engine.describe_values([r], Steering(order=order))[0]
        for r, order in zip(records[::3], orders[::3], strict=True)
    ]
    report("Two random keys ordered first", records[::3], steered, args.show)


if __name__ == "__main__":
    main()
