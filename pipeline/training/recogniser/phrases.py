"""What the rendered lines say: invoice wording, strings that no language helps with, and other scripts."""

import random
import string
from collections.abc import Iterator

from faker import Faker

from pipeline.ocr.raised_cents import RAISED
from pipeline.synthetic.generate import generate

_LATIN = ("en_US", "en_GB", "de_DE", "fr_FR", "nl_NL", "es_ES", "it_IT", "pt_BR", "id_ID", "sv_SE", "pl_PL", "cs_CZ")
_OTHER_ACCENTS = ("da_DK", "no_NO", "is_IS", "tr_TR", "vi_VN", "ro_RO", "hu_HU")
_OTHER_SCRIPTS = ("ru_RU", "el_GR", "zh_CN", "zh_CN", "ja_JP", "ko_KR", "th_TH")
_KINDS = ("name", "company", "address", "sentence", "email", "phone_number", "job", "url", "iban")
_SIGNS = "¥¢₹₩₺₽°§×½¼®©™•·–—’“”«»±µ²³№"
_LONGEST = 30


def phrases(seed: int) -> Iterator[str]:
    """Without end."""
    dice = random.Random(seed)
    latin, further = ([Faker(locale) for locale in locales] for locales in (_LATIN, _OTHER_ACCENTS + _OTHER_SCRIPTS))
    Faker.seed(seed)
    while True:
        printed = [line.text for page in generate(dice.getrandbits(32), noise=False).text.pages for line in page.lines]
        made = dice.sample(printed, min(len(printed), 50))
        made += [dice.choice(latin).format(dice.choice(_KINDS)) for _ in range(24)]
        made += [dice.choice(further).format(dice.choice(_KINDS[:4])) for _ in range(12)]
        made += [_code(dice) for _ in range(24)]
        made += [_price(dice) for _ in range(2)]
        for phrase in made:
            words = " ".join((phrase.upper() if dice.random() < 0.2 else phrase).split())
            start = dice.randint(0, max(len(words) - _LONGEST, 0))
            if cut := words[start : start + _LONGEST].strip():
                yield cut


def _code(dice: random.Random) -> str:
    digits = string.digits * 3
    pool = dice.choice([digits, digits + ".,.,-/: ", digits + string.ascii_uppercase + "-/ ", string.printable[:95]])
    code = "".join(dice.choices(pool, k=dice.choice([1, 2, 4, 6, 8, 12, 16])))
    sign = dice.choice(["", "", "", "-", "#", "$", "€", "£", dice.choice(_SIGNS)]) + dice.choice(["", " "])
    return sign + code if dice.random() < 0.6 else code + sign[::-1]


def _price(dice: random.Random) -> str:
    """With raised cents, which are outside the alphabet and so go to the accurate recogniser."""
    whole = dice.randrange(10 ** dice.randint(1, 4))
    return f"{dice.choice(['', '', '$', '€', 'Total '])}{whole}{''.join(dice.choices(RAISED, k=2))}"
