"""What a reader must know about a measurement reaches them in every format."""

import gzip
from xml.etree import ElementTree

import pytest

import recordings
from harness import run

NOTE = "A stack may <not> have happened."
SILENT_FORMATS = ["speedscope", "raw", "csv", "pstats", "chrometrace"]


def noted(path, *notes):
    writer = recordings.Writer()
    writer.sample(writer.thread(writer.process()), ["main"], 1, time=0)
    for note in notes:
        writer.item(recordings.NOTE, writer.string(note))
    return writer.save(path)


def still_notes(svg):
    return [text.text for text in ElementTree.parse(svg).iterfind("*[@id='picture']/*[@class='caution']")]


@pytest.mark.parametrize("form", ["text", "callgrind", "pprof", *SILENT_FORMATS])
def test_a_note_is_in_the_file_or_else_on_stderr(form, tmp_path):
    result = run("report", noted(tmp_path / "in.pyprof", NOTE), "-f", form, "-o", tmp_path / "out")
    written = (gzip.decompress if form == "pprof" else bytes)((tmp_path / "out").read_bytes())
    assert (result.stderr.count(NOTE), written.count(NOTE.encode())) == ((1, 0) if form in SILENT_FORMATS else (0, 1))


def test_a_cut_is_told_once(tmp_path):
    whole = noted(tmp_path / "in.pyprof", NOTE)
    whole.write_bytes(whole.read_bytes()[:-8])
    assert run("report", whole, "-f", "raw").stderr.count("is cut short") == 1


@pytest.mark.unsanitized
def test_a_flame_graph_shows_notes_with_and_without_scripts(browser, tmp_path):
    run("report", noted(tmp_path / "in.pyprof", NOTE), "-o", tmp_path / "out.svg")
    assert still_notes(tmp_path / "out.svg") == [NOTE]
    browser.get((tmp_path / "out.svg").as_uri())
    assert browser.find_element("css selector", "#notes").text == NOTE


def test_a_differential_one_tells_whose_they_are_and_has_room_for_a_few(tmp_path):
    before, after = noted(tmp_path / "a.pyprof", NOTE), noted(tmp_path / "b.pyprof", *map(str, range(100)))
    run("diff", before, after, "-o", tmp_path / "out.svg")
    rest = "After: The text report has 100 notes in all."
    assert still_notes(tmp_path / "out.svg") == [f"Before: {NOTE}", *(f"After: {n}" for n in range(8)), rest]
