"""What a data mart can take from the files: a column as typed, or a coarse form of one or two."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

Input = tuple[str, str]  # a file's side, or a source's name in an index; and one of its columns


class Form(StrEnum):
    TYPED = "typed"
    YEAR = "year"
    MONTH = "month"  # with its year
    STATE = "state"  # of an IBGE municipality code
    AGE = "age"  # whole years from one date to another
    DAYS = "days"

    @property
    def spans(self) -> bool:
        """Whether it is made of two dates."""
        return self in (Form.AGE, Form.DAYS)


@dataclass(frozen=True)
class Column:
    form: Form
    inputs: tuple[Input, ...]

    @classmethod
    def typed(cls, side: str, name: str) -> "Column":
        return cls(Form.TYPED, ((side, name),))

    @classmethod
    def from_list(cls, items: list[Any]) -> "Column":
        return cls(Form(items[0]), tuple((side, name) for side, name in items[1:]))

    def to_list(self) -> list[Any]:
        """A form that JSON can hold."""
        return [self.form.value, *map(list, self.inputs)]

    @property
    def name(self) -> str:
        """Its header in a mart: `a_sex`, `year_a_born`, `age_a_born_to_b_died`."""
        inputs = "_to_".join(f"{side}_{name}" for side, name in self.inputs)
        return inputs if self.form is Form.TYPED else f"{self.form}_{inputs}"

    @property
    def sides(self) -> set[str]:
        return {side for side, _ in self.inputs}
