"""The report as JUnit XML: a test for the check as a whole, and one for each gate."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from unseat.check_reports.result import HEADINGS, PAIR_PARTS, Result

# XML 1.0 can't hold these, even escaped.
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
ATTACHMENT = "[[ATTACHMENT|"  # Jenkins and GitLab would publish the file that follows it
COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def junit(result: Result) -> str:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=f"unseat check: {result.subject}")
    properties = SubElement(suite, "properties")
    for name, value in result.facts.items():
        SubElement(properties, "property", name=name.lower(), value=value)

    def case(name: str, tag: str, message: str, text: str) -> None:
        test = SubElement(suite, "testcase", classname=f"unseat.{result.subject}", name=name)
        SubElement(test, tag, {} if tag == "system-out" else {"message": message}).text = text

    tag = {"passed": "system-out", "error": "error"}.get(result.outcome, "failure")
    case("no regression", tag, HEADINGS[result.outcome], _in_full(result))
    for gate in result.gates:
        tag = {"pass": "system-out", "fail": "failure"}.get(gate["status"], "skipped")
        case(f"{gate['name']} gate", tag, gate["detail"], gate["detail"])
    counts = {name: len(suite.findall(f"testcase/{tag}")) for name, tag in COUNTS.items()}
    for name, count in {"tests": len(suite.findall("testcase")), **counts}.items():
        suite.set(name, str(count))
    indent(root)
    text = NOT_XML.sub("\ufffd", tostring(root, "unicode")).replace(ATTACHMENT, "[[ATTACHMENT |")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _in_full(result: Result) -> str:
    parts = [result.summary]
    for number, pair in enumerate(result.worst_pairs, 1):
        parts.append(f"--- Worst pair {number}, with the prompt {pair['prompt_id']} ---")
        parts += [f"{label}:\n{pair[key]}" for key, label in PAIR_PARTS.items() if pair[key]]
    return "\n\n".join(parts)
