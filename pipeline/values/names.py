"""What marks words as a party's name: a legal form, a web or mail domain, an account holder's caption."""

import re

LEGAL_FORM = re.compile(
    r"""(?<![^\W_])(?:
    ltda?|limited|inc|incorporated|corp|corporation|company|co\.|l\.?l\.?[cp]|plc|pty|pte|pvt|sdn|bhd|berhad|s/b|fze
    |g?g?mbh|ag|kg|kgaa|ohg|gbr|ug|e\.\ ?[kv]|s\.?\ ?[aà]\.?\ ?r\.?l|s\.?a\.?s\.?u?|eurl|s\.?n\.?c|s\.?a|s\.?l\.?u?|cie
    |s\.?r\.?l|s\.?p\.?a|b\.?v|n\.?v|v\.?o\.?f|bvba|sprl|lda|eireli|sp\.?\ ?z\ ?o\.?\ ?o|s\.?\ ?r\.?\ ?o|a\.\ ?s
    |ab|a/s|aps|oyj?|oü|kft|zrt|d\.o\.o|d\.d|k\.k|c\.v
    )(?![^\W_])\.?""",
    re.IGNORECASE | re.VERBOSE,
)
DOMAIN = re.compile(
    r"""(?:(?P<mail>@)|www\.|://|(?<![\w.-])(?=[a-z\d-]{3,40}\.(?:com|net|org|io|co|eu|de|fr|nl|es|it|pl|cz|se|pt)\b))
    (?:www\.)?(?P<name>[a-z\d][a-z\d.-]{1,60})\.[a-z]{2,8}\b""",
    re.IGNORECASE | re.VERBOSE,
)
HOLDER = re.compile(
    r"""account\ ?(?:name|holder)|a/c\ name|beneficia|bénéficiaire|payable\ to|pay\ to|payee|remit|checks\ to
    |cheques\ to|kontoinhaber|zahlungsempf|titula|l'ordre\ de|intestat|t\.n\.v|ten\ name|begunstigde
    |favorecido|majitel|odbiorca\ prz|kontohavare|mottagare|©|copyright""",
    re.IGNORECASE | re.VERBOSE,
)
