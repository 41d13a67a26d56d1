"""Why a file gives no row, though nothing is wrong with it."""

from pipeline.documents.formats import suffix_of

NOT_A_DOCUMENT = "not_a_document"
NO_DOCUMENT = "no_document"
SUPPORTING = "supporting"
COVER = "cover"
LOGO = "logo"
SYSTEM_FILE = "system_file"

ROUTINE = frozenset({COVER, LOGO, SYSTEM_FILE})
"""Every inbox has these, so a summary counts them and names the others first."""
REASONS = ROUTINE | {NOT_A_DOCUMENT, NO_DOCUMENT, SUPPORTING}

_ADVICE = {
    "Save it as a PDF.": "doc docx htm html numbers ods odt pages rtf xls xlsm xlsx",
    "Unpack it, or pack it as a zip.": "7z gz rar tar tgz",
    "Export its mails as .eml or .msg files.": "mbox ost pst",
}


def by_name(kind: str, name: str) -> tuple[str, str]:
    """The reason and the message for a file that `classify` does not take for a document."""
    if kind == "ignored":
        return SYSTEM_FILE, "It is a hidden file, or one that a system leaves behind."
    suffix = suffix_of(name.replace("\\", "/"))
    advice = (advice for advice, suffixes in _ADVICE.items() if suffix in suffixes.split())
    return NOT_A_DOCUMENT, " ".join([f"tcpn does not read .{suffix} files.", *advice])
