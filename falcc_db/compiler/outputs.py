"""The columns that scoring gives, and the public forms that give them on every engine."""

from dataclasses import dataclass

from falcc_db.model.model import Model
from falcc_db.model.reasons import REASON_COLUMNS

PREDICTION = "falcc_prediction"
OF_LABEL = "LABEL"
"""This stands for the type of the model's label, which differs from model to model."""

_SCORED = {
    PREDICTION: OF_LABEL,
    "falcc_region": "INTEGER",
    "falcc_group": "VARCHAR",
    "falcc_model": "INTEGER",
    "falcc_status": "VARCHAR",
    "falcc_version": "INTEGER",
    "falcc_probability": "DOUBLE",
}
OUTPUTS = _SCORED | dict.fromkeys(REASON_COLUMNS, "VARCHAR")
"""The type of each output column, by the name that `Dialect.type` translates."""


@dataclass(frozen=True)
class Form:
    """A function that users call. For the model `falcc`, the form `score` is `falcc_score`."""

    name: str
    outputs: tuple[str, ...]
    takes_favorable: bool = False
    """Whether the caller may name the favourable value in a second argument."""

    @property
    def is_scalar(self) -> bool:
        """Whether the form returns one bare value, where the others return a row."""
        return len(self.outputs) == 1

    def types(self, model: Model) -> dict[str, str]:
        """The type of each of the form's outputs, in their order."""
        stated = {name: OUTPUTS[name] for name in self.outputs}
        return {name: model.label.type if t == OF_LABEL else t for name, t in stated.items()}


FORMS = {
    form.name: form
    for form in (
        Form("predict", (PREDICTION,)),
        Form("probability", ("falcc_probability",)),
        Form("score", tuple(_SCORED)),
        Form("explain", (PREDICTION, *REASON_COLUMNS), takes_favorable=True),
    )
}
