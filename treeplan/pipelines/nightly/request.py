"""What a run is asked for, checked as far as is possible without a cluster."""

from dataclasses import dataclass

from treeplan import storage
from treeplan.contracts.generate import GenerateJob
from treeplan.contracts.manifest import InputFile, Manifest, Model, Settings
from treeplan.errors import UsageError
from treeplan.inference.card import PACKAGED, read_card
from treeplan.inference.rows import BEHAVIOUR_VERSION
from treeplan.pipelines.nightly.fingerprints import Recipe
from treeplan.pipelines.nightly.folder import overwritten
from treeplan.pipelines.overlap import refuse_output_in_input, refuse_reading_from
from treeplan.pipelines.reach import lasting_output
from treeplan.records.parquet import Source, survey


@dataclass(frozen=True)
class Request:
    source: Source
    inputs: list[InputFile]
    output: str
    model: Model
    settings: Settings
    recipe: Recipe

    @classmethod
    def of(cls, job: GenerateJob) -> "Request":
        """Read the model's card and the input's footers."""
        output, input = lasting_output(job.output), storage.absolute(job.input)
        refuse_output_in_input(output, input)
        path = job.model if job.model == PACKAGED else storage.absolute(job.model)
        card = read_card(path)
        card.check_steering(job.steering)
        source = survey(input, job.columns)
        spell = str if storage.is_local(input) else storage.resolve(input)[0].unstrip_protocol
        others = [url for url in (path, job.previous) if url and url not in (PACKAGED, "latest")]
        refuse_reading_from(overwritten(output), [*(spell(file.path) for file in source.files), *others])
        return cls(
            source,
            [InputFile(path=spell(f.path), size=f.size, version=f.version, rows=f.rows) for f in source.files],
            output,
            Model(path=path, model_id=card.model_id, behaviour_version=BEHAVIOUR_VERSION),
            Settings(columns=job.columns, steering=job.steering, search=job.search, limit=job.limit),
            Recipe.of(card.model_id, card.keys, job.steering, job.search),
        )

    def check_same(self, committed: Manifest) -> None:
        """Refuse to take a folder that was committed for something else as the answer to this request."""
        changed = sorted(file.path for file in set(self.inputs) ^ set(committed.inputs))
        others = [f"other input ({changed[0]} differs)"] if changed else []
        if committed.model.model_id != self.model.model_id:
            others.append(f"the model {committed.model.model_id}")
        if settings := [name for name, value in committed.settings if value != getattr(self.settings, name)]:
            others.append(f"other settings ({', '.join(settings)})")
        if others:
            raise UsageError(
                f"{self.output} is already committed, with {' and '.join(others)}.",
                "A committed folder never changes. Give another --output, and name this one as --previous.",
            )
