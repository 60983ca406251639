"""`worldbridge doctor`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from worldbridge.base.errors import WorldbridgeError
from worldbridge.commands.options import Json
from worldbridge.system.doctor.checks import examine
from worldbridge.system.doctor.report import report_text
from worldbridge.system.terminal import print_json, print_table

Report = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE", help="Save what a bug report needs, with no secrets."),
]


def command(json: Json = False, report: Report = None) -> int:
    """Check this machine's set-up, and say how to mend what is wrong.

    The exit status is 1 if there is a problem; a warning costs only one feature.
    """
    findings, settings = examine()
    if json:
        print_json(findings)
    else:
        rows: list[tuple[str, str, str]] = []
        for finding in findings:
            rows.append((finding.result, finding.check, finding.detail))
            rows += [("", "", f"→ {finding.remedy}")] if finding.remedy else []
        print_table(rows)
    if report:
        text = report_text(findings, settings)
        try:
            report.write_text(text, "utf-8")
        except OSError as error:
            raise WorldbridgeError(f"cannot save {report}: {error.strerror}") from None
        print(f"Saved the report as {report}", file=sys.stderr)
    return int(any(finding.result == "problem" for finding in findings))
