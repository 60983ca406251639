"""`worldbridge doctor`"""

from worldbridge.commands.options import Json
from worldbridge.doctor import examine
from worldbridge.terminal import print_json, print_table


def command(json: Json = False) -> int:
    """Check this machine's set-up, and say how to mend what is wrong.

    The exit status is 1 if there is a problem; a warning costs only one feature.
    """
    findings = examine()
    if json:
        print_json(findings)
    else:
        rows: list[tuple[str, str, str]] = []
        for finding in findings:
            rows.append((finding.result, finding.check, finding.detail))
            rows += [("", "", f"→ {finding.remedy}")] if finding.remedy else []
        print_table(rows)
    return int(any(finding.result == "problem" for finding in findings))
