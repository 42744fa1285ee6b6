import pytest

from sluiceway.extract.content import Unreadable
from sluiceway.extract.read import read
from tests.extract.files.samples import ROWS, TABLE, xlsx

CSV = "".join(",".join(row) + "\n" for row in ROWS)


def markdown(text, encoding="utf-8"):
    return read(text.encode(encoding), name="weirs.csv").markdown


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CSV, "utf-8"),
        (CSV.replace("\n", "\r\n"), "utf-8-sig"),
        (CSV.replace("\n", "\r"), "utf-8"),
        (CSV.replace(",", "\t"), "utf-16"),
        (CSV.replace(",", ";"), "utf-8"),
        (CSV.replace(",", ", "), "utf-8"),
        ("sep=:\n" + CSV.replace(",", ":"), "utf-8"),
        (",,,\n" + CSV.replace("\n", ",,\n\n"), "utf-8"),
        (CSV.replace("Ouse", '"Ou\0se"'), "utf-8"),
    ],
)
def test_a_csv_file_reads_the_same_however_it_was_saved(text, encoding):
    assert markdown(text, encoding) == TABLE


def test_a_title_row_stands_above_the_table_and_decimal_commas_stay_in_their_cells():
    text = "Wehre, 2024\n\nOrt;Höhe\nKöln;2,5\nMünster;3,25\n"
    table = "| Ort | Höhe |\n| --- | --- |\n| Köln | 2,5 |\n| Münster | 3,25 |"
    assert markdown(text, "cp1252") == f"Wehre, 2024\n\n{table}"


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("a,b,c\n1\n1,2,3,4\n1,2,3", ["| a | b | c |  |", "| 1 |  |  |  |", "| 1 | 2 | 3 | 4 |", "| 1 | 2 | 3 |  |"]),
        (",total\nnorth,1", ["|  | total |", "| north | 1 |"]),
        ("name\na;b\nc\nd", ["| name |", "| a;b |", "| c |", "| d |"]),
        ('a,b\n"x|y\nz",<b>*</b>', ["| a | b |", r"| x\|y z | \<b>\*\</b> |"]),
    ],
    ids=["ragged rows", "a blank corner", "one column", "markup"],
)
def test_every_value_stays_in_its_column(text, lines):
    header, _rule, *rows = markdown(text).splitlines()
    assert [header, *rows] == lines


def test_an_unclosed_quote_names_its_line():
    with pytest.raises(Unreadable, match="quote in the row on line 3"):
        markdown(CSV.replace("Boulter", '"Boulter'))


def test_a_long_value_is_read_and_an_empty_file_is_skipped():
    assert "x" * 200_000 in markdown("a,b\n1," + "x" * 200_000)
    assert read(b",,\r\n", name="weirs.csv").skip_reason == "the file has no text"


def test_a_workbook_gives_the_sheets_that_are_visible_and_filled():
    book = xlsx({"North": ROWS, "Empty": [], "Workings": ROWS, "South": ROWS}, hidden=["Workings"])
    assert read(book, name="weirs.xlsx").markdown == f"## North\n\n{TABLE}\n\n## South\n\n{TABLE}"


def test_a_workbooks_values_are_written_as_a_person_would():
    cells = {
        "<c><v>3</v></c>": "3",
        "<c><v>1234567890123456</v></c>": "1234567890123456",
        "<c><f>0.1+0.2</f><v>0.30000000000000004</v></c>": "0.3",
        '<c s="1"><v>45292</v></c>': "2024-01-01",
        '<c s="1"><v>45292.5</v></c>': "2024-01-01 12:00:00",
        '<c t="b"><v>0</v></c>': "FALSE",
    }
    assert f"| {' | '.join(cells.values())} |" in read(xlsx({"Values": [cells]}), name="values.xlsx").markdown


def test_a_cell_far_from_the_rest_is_named_as_the_cause():
    with pytest.raises(Unreadable, match="far from the rest"):
        read(xlsx({"Far": [["a"], ['<c r="XFD1048576"><v>1</v></c>']]}), name="far.xlsx")


def test_a_percentage_is_written_as_one():
    cells = ['<c r="AA2" s="2"><v>0.07</v></c>', '<c s="3"><v>1.125</v></c>', '<c s="4"><v>25</v></c>']
    book = xlsx({"Plain": [["<c><v>0.5</v></c>"]], "Rates": [[], [*cells, "<c><v>0.25</v></c>"]]})
    text = read(book, name="rates.xlsx").markdown
    assert "| 0.5 |" in text
    assert "| 7% | 112.5% | 25 | 0.25 |" in text
