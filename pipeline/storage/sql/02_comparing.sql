-- How names, numbers and dates are compared.

CREATE MACRO _compact(text) AS nullif(regexp_replace(upper(text), '[^\pL\pN]+', '', 'g'), '');

-- An invoice number, with the letters that OCR takes for figures made alike.
CREATE MACRO _number_key(number) AS _compact(number).replace('O', '0').replace('I', '1').replace('L', '1');

-- A name's words, without accents, punctuation or a registration number, and with ü, ue and u made alike.
-- `extraction/parties/names.py` has the same rules.
CREATE MACRO _words(text) AS (' ' || lower(text).strip_accents().replace('ß', 'ss').translate('æøłđı', 'aoldi')
        .regexp_replace('\([^)]*\d[^)]*\)|[.''’]', '', 'g').regexp_replace('[^\pL\pN]+', '  ', 'g') || ' ')
    .regexp_replace(' (the|and|und|et) ', ' ', 'g').regexp_replace(' +', ' ', 'g').ltrim()
    .replace(' limited ', ' ltd ').replace(' incorporated ', ' inc ').replace(' corporation ', ' corp ')
    .replace(' company ', ' co ').replace(' berhad ', ' bhd ').replace(' s b ', ' sdn bhd ').rtrim()
    .regexp_replace('([^aeq]u|[ao])e', '\1', 'g');
CREATE MACRO _without_form(words) AS coalesce(nullif(regexp_replace(words,
    '(?: ?(?:gmbh|sdn ?bhd|ltd)| (?:ab|ag|aps|as|bhd|bv|bvba|co|corp|eg|ek|eurl|ev|gbr|inc|kft|kg|kgaa|lda|llc|llp|lp'
    || '|mbh|nv|ohg|oy|plc|pte|pty|pvt|sa|sarl|sas|sau|se|sl|slu|sp ?z ?o ?o|spa|srl|sro|ug|vof))+$', ''), ''), words);
CREATE MACRO _folded(words) AS translate(words, '01l58 ', 'oiisb');

-- A name is compared by its stem, which is its folded words without the legal form, and by that form.
CREATE MACRO _forms_agree(a, b) AS a = b OR a = '' OR b = '';
CREATE MACRO _is_misread(a, b) AS levenshtein(a, b) * 6 <= greatest(len(a), len(b));
CREATE MACRO _are_alike(a, b) AS _is_misread(a, b) OR jaro_winkler_similarity(a, b) >= 0.9
    OR (least(len(a), len(b)) >= 4 AND (contains(a, b) OR contains(b, a)));

-- A compact tax number or IBAN without its country, which lists and pages often leave out.
CREATE MACRO _bare(code) AS
nullif(regexp_extract(regexp_replace(code, '^[A-Z]*0*|(?:MWST|TVA|IVA|MVA)$', '', 'g'), '^(?:\D*\d){6}.*'), '');

-- Two tax numbers of one kind that no misreading explains. A vendor may also print a number of another kind.
CREATE MACRO _clash(a, b) AS coalesce(levenshtein(_bare(a), _bare(b)) > 2
    AND (len(a) = len(b) OR (a ~ '[A-Z]{2}.*' AND b ~ '[A-Z]{2}.*')), false);
CREATE MACRO _clashes_with_all(tax_id, others) AS list_bool_and([_clash(tax_id, other) FOR other IN others]) IS true;

CREATE MACRO _is_iban(iban) AS CASE WHEN iban ~ '[A-Z]{2}\d\d[A-Z\d]{11,30}' THEN list_reduce(
    [ascii(letter) FOR letter IN string_split(iban[5:] || iban[:4], '')],
    lambda rest, code: if(code < 65, rest * 10 + code - 48, rest * 100 + code - 55) % 97, 0) = 1 ELSE false END;

-- A date in figures whose year is not first and in full, read in one order.
CREATE MACRO _date_in(text, date_order) AS try_strptime(
    date_order || regexp_replace(
        regexp_extract(text, '(?:^|[^\d./-])(\d\d?[ ./-]+\d\d?[ ./-]+(?:(?:19|20)\d\d|\d\d))', 1), '\D+', ' ', 'g'),
    ['DMY%d %m %y', 'MDY%m %d %y', 'YMD%y %m %d', 'DMY%d %m %Y', 'MDY%m %d %Y'])::DATE;

CREATE MACRO _money(amount) AS regexp_replace(amount::VARCHAR, '(\.\d\d\d*?)0*$', '\1');
