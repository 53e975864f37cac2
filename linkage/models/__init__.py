from linkage.models.datasets import Dataset, Mapping, Source
from linkage.models.exports import Export, PseudonymKey, Release
from linkage.models.groupings import Grouping
from linkage.models.jobs import Job
from linkage.models.projects import AppendOnly, AuditEntry, Membership, Project, Role, TemporaryPassword
from linkage.models.receipts import Receipt
from linkage.models.runs import Estimate, Part, Run

__all__ = [
    "AppendOnly",
    "AuditEntry",
    "Dataset",
    "Estimate",
    "Export",
    "Grouping",
    "Job",
    "Mapping",
    "Membership",
    "Part",
    "Project",
    "PseudonymKey",
    "Receipt",
    "Release",
    "Role",
    "Run",
    "Source",
    "TemporaryPassword",
]
