"""Writes and reads .xlsx files with Python's own zip and XML modules, as a check on the command's.

    workbook.py write PATH < {"Sheet name": rows}    A cell is JSON's string, number, boolean or null, or {"days": n}
    workbook.py read PATH                            Prints the first sheet's rows
"""
import json
import re
import sys
import zipfile
from xml.etree import ElementTree
from xml.sax.saxutils import escape

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
PACKAGE = "http://schemas.openxmlformats.org/package/2006/relationships"
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def cell_xml(place, value, strings):
    if value is None:
        return ""
    if isinstance(value, bool):
        return f'<c r="{place}" t="b"><v>{int(value)}</v></c>'
    if isinstance(value, dict):
        return f'<c r="{place}" s="1"><v>{value["days"]}</v></c>'
    if isinstance(value, str):
        strings.append(value)
        return f'<c r="{place}" t="s"><v>{len(strings) - 1}</v></c>'
    return f'<c r="{place}"><v>{value}</v></c>'


def write(path, sheets):
    strings = []
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        def add(name, root, space, content):
            archive.writestr(name, f'<{root} xmlns="{space}" xmlns:r="{OFFICE}">{content}</{root}>')

        for number, rows in enumerate(sheets.values(), 1):
            lines = (f'<row r="{line}">'
                     + "".join(cell_xml(f"{chr(65 + column)}{line}", value, strings) for column, value in enumerate(row))
                     + "</row>" for line, row in enumerate(rows, 1))
            add(f"xl/worksheets/sheet{number}.xml", "worksheet", MAIN, f'<sheetData>{"".join(lines)}</sheetData>')
        listed = (f'<sheet name="{name}" sheetId="{n}" r:id="s{n}"/>' for n, name in enumerate(sheets, 1))
        add("xl/workbook.xml", "workbook", MAIN, f'<sheets>{"".join(listed)}</sheets>')
        add("_rels/.rels", "Relationships", PACKAGE,
            f'<Relationship Id="w" Type="{OFFICE}/officeDocument" Target="xl/workbook.xml"/>')
        add("xl/_rels/workbook.xml.rels", "Relationships", PACKAGE, "".join(
            f'<Relationship Id="s{n}" Type="{OFFICE}/worksheet" Target="worksheets/sheet{n}.xml"/>'
            for n in range(1, len(sheets) + 1)))
        add("xl/styles.xml", "styleSheet", MAIN, '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>')
        add("xl/sharedStrings.xml", "sst", MAIN,
            "".join(f'<si><t xml:space="preserve">{escape(text)}</t></si>' for text in strings))


def value_of(cell, strings):
    if cell.find("{*}f") is not None:
        return {"formula": cell.findtext("{*}f")}
    text = cell.findtext("{*}v")
    if cell.get("t") == "s":
        return strings[int(text)]
    if cell.get("t") == "b":
        return text == "1"
    return {"days": json.loads(text)} if cell.get("s") else json.loads(text)


def read(path):
    with zipfile.ZipFile(path) as archive:
        strings = ["".join(item.itertext()) for item in ElementTree.fromstring(archive.read("xl/sharedStrings.xml"))]
        sheet = ElementTree.fromstring(archive.read("xl/worksheets/sheet1.xml"))
    for row in sheet.iterfind(".//{*}row"):
        cells = {ord(re.match("[A-Z]", cell.get("r"))[0]) - 65: value_of(cell, strings) for cell in row}
        yield [cells.get(column) for column in range(max(cells) + 1)]


if sys.argv[1] == "write":
    write(sys.argv[2], json.load(sys.stdin.buffer))
else:
    print(json.dumps(list(read(sys.argv[2]))))
