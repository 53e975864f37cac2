from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accuracy.models import Plan
from linkage.forms.edits import EditForm
from linkage.pipeline.spec import TOP_SCORE, Cutoffs

LARGEST_ROUND = 10_000
MOST_TRUTH_BYTES = 2 * 1024**3


class TargetsForm(EditForm, forms.Form):
    ppv = forms.FloatField(
        label=_("PPV of the match zone (%)"),
        min_value=50,
        max_value=99.99,
        help_text=_("At least this share of the pairs accepted without review should be true."),
    )
    missed = forms.FloatField(
        label=_("True links in the non-match zone (%)"),
        min_value=0.01,
        max_value=50,
        help_text=_("At most this share of the true links may be rejected without review."),
    )
    hours = forms.FloatField(
        label=_("Reviewer hours (optional)"),
        min_value=0,
        max_value=1e6,
        required=False,
        help_text=_("If time is short, Pareia also suggests cutoffs that fit it."),
    )

    def __init__(self, data: Any, plan: Plan) -> None:
        percent = {name: round(100 * float(getattr(plan, name)), 6) for name in ("ppv", "missed")}
        super().__init__(data, initial=percent | {"hours": plan.hours})

    def targets(self) -> dict[str, Any]:
        given = self.cleaned_data
        return {name: round(given[name] / 100, 9) for name in ("ppv", "missed")} | {"hours": given["hours"]}


class RoundForm(forms.Form):
    size = forms.IntegerField(label=_("Pairs to label"), min_value=2, max_value=LARGEST_ROUND, initial=400)
    seed = forms.IntegerField(label=_("Seed"), min_value=0, max_value=2**32, initial=1)
    after = forms.IntegerField(widget=forms.HiddenInput)


class CutoffsForm(forms.Form):
    lower = forms.IntegerField(label=_("Lower cutoff"), min_value=0, max_value=TOP_SCORE)
    upper = forms.IntegerField(label=_("Upper cutoff"), min_value=0, max_value=TOP_SCORE)

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["lower"] > self.cleaned_data["upper"]:
            self.add_error("upper", gettext("The upper cutoff cannot be below the lower."))

    def cutoffs(self) -> Cutoffs:
        return Cutoffs(self.cleaned_data["lower"], self.cleaned_data["upper"])


class VersionForm(CutoffsForm):
    reason = forms.CharField(label=_("Why"), max_length=300, required=False)
    after = forms.IntegerField(widget=forms.HiddenInput)


class RollbackForm(forms.Form):
    number = forms.IntegerField(min_value=1, max_value=2**31 - 1)
    after = forms.IntegerField()


class TruthForm(forms.Form):
    file = forms.FileField(label=_("Truth file"), help_text=_("Every true pair, in columns id_a and id_b."))

    def clean_file(self) -> Any:
        if self.cleaned_data["file"].size > MOST_TRUTH_BYTES:
            raise forms.ValidationError(gettext("A truth file can be up to 2 GB. Compress it with gzip."))
        return self.cleaned_data["file"]
