"""Mail, archives and PDFs with files inside."""

import io
import mimetypes
import zipfile
from email.message import EmailMessage

import pypdfium2 as pdfium
from aspose.email_foss.msg import MapiMessage

from tests.support.documents import receipt_pdf

E_INVOICE = b'<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"/>'


def invoice(number):
    return receipt_pdf((("Corner Bakery Ltd",), ("Date", "25/12/2018"), ("Total", f"{number}.80")))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """`files` is a mapping or pairs of a name and its bytes."""
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", method) as archive:
        for name, data in files.items() if isinstance(files, dict) else files:
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return sink.getvalue()


def mail(files=(), text="Please find attached.", html=None, inline=(), day=2):
    """A file that is a mail itself is forwarded."""
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "Café Süd <kasse@sued.example>", "ap@helix.example", "Beleg"
    message["Date"] = f"{day} Mar 2024 10:00:00 +0100"
    message.set_content(html or text, subtype="html" if html else "plain")
    for name, data in dict(inline).items():
        message.add_related(data, "image", "png", cid=f"<{name}>", filename=name, disposition="inline")
    for name, data in dict(files).items():
        if isinstance(data, EmailMessage):
            message.add_attachment(data, filename=name or None)
        else:
            kind = mimetypes.guess_type(name)[0] if name.endswith((".pdf", ".png")) else "application/octet-stream"
            message.add_attachment(data, *kind.split("/"), filename=name)
    return message


def outlook(files=(), text="Please find attached."):
    message = MapiMessage.create("Beleg", text)
    for name, data in dict(files).items():
        if isinstance(data, MapiMessage):
            message.add_embedded_message_attachment(data, filename=name)
        else:
            message.add_attachment(name, data)
    return message


def with_attachments(pdf, files):
    document, sink = pdfium.PdfDocument(pdf), io.BytesIO()
    for name, data in files.items():
        document.new_attachment(name).set_data(data)
    document.save(sink)
    return sink.getvalue()
