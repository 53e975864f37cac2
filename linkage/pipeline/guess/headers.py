"""What a column's header says it holds, in English, Portuguese and health systems' short forms."""

import re
from dataclasses import dataclass
from functools import cache

from anyascii import anyascii

from linkage.pipeline.spec import Kind


@dataclass(frozen=True)
class Meaning:
    subject: str  # also the field's name
    kind: Kind | None = None  # None for what is never compared


ROW_ID = Meaning("id")
LABEL = Meaning("label")  # says which records are one person: the answer, never evidence
EVENT = Meaning("event")  # about the admission, death or visit, not the person

# Words that only say whose record it is, or how a value is stored.
_FILLER_WORDS = re.compile(
    r"\b(?:d[aeo]s?|of|the|ah|p|tb|tp|cs|ds|sg|txt|str|std|clean(?:ed)?|raw|fake|current|atual|legal|home"
    r"|pac|pacie?nte?|patients?|pt|pat|pessoa|persons?|individuo|cidadao|usuario|cliente?|customer|member"
    r"|beneficiario|falecido|deceased|voter|student|aluno|child|crianca|resident|participant|s)\b"
)
_NAME = r"(?:names?|nomes?|nom|nm|no|nombres?)"
_BIRTH = r"(?:(?:date ?|dateof)?bi?rth|born|nasc\w*|nac(?:imiento)?|naissance|dob|b)"
_CODE = r"(?:id|nu|nr|no|num|number|numero|n|cod|code|codigo|co|cd)"

_RELATIVES = {
    "mother": r"mae\b|\b(?:mothers?|mom|mum|madre|genitora|filiacao 1)\b|^mother",
    "father": r"(?:\b|nome?|nm)pai\b|\b(?:fathers?|dad|padre|genitor|filiacao 2)\b|^father",
    "spouse": r"\b(?:spouse|husband|wife|partner|conjuge|espos[ao])\b",
    "employer": r"\b(?:employer|empregador|company|school|escola)\b",
    "guardian": r"\b(?:guardian|responsavel|resp|next kin)\b",
}
_LABEL = (
    r"\b(?:clusters?|clust|entity|ent|true|truth|gold|ground|label|match(?:es|ed)?|dup(?:licate)?s?|identity"
    r"|simulant|original id|link(?:ed)?|pair|gabarito|verdade\w*)\b|^(?:cluster|entity|true|match)id$"
)
_EVENT = (
    r"\b(?:diag\w*|cid\d*|icd\d*|dx|causa\w*|cause|proc\w*|admi[st]\w*|discharge\w*|alta|saida|interna\w*"
    r"|inter|visit\w*|encounter|event\w*|atend\w*|consulta\w*|exam\w*|test\w*|result\w*|outcome|desfecho"
    r"|evoluc\w*|sintoma\w*|sin pri|symptom\w*|onset|dose\w*|vaci\w*|vacc\w*|drug|treat\w*|trat\w*|agravo"
    r"|hosp\w*|facility|clinic\w*|ward|provider|doctor|physician|medico|profissional|unidade?|\w*estab\w*"
    r"|cnes|\w*noti[fc]\w*|not|\w*ocor\w*|mov|\w*obito|death\w*|dod|died|created|updated|modified|timestamp"
    r"|registration|cadastro|source|dataset|file|fonte|origem|batch|lote|wave|status|situacao|notes?"
    r"|comments?|obs\w*|amount|cost|price|val|valor|total|score|weight|peso|linha[a-d]|linhaii)\b"
    r"|^id municip$"  # SINAN's place of notification
    r"|soundex|metaphone|nysiis|phonetic|fonetic|blocking"  # made from another column, so no new evidence
)
_ROW_ID = (
    rf"(?:(?:unique|rec|record|row|registro|reg|case|caso|study|subject|ref|source|local) ?|[ab] )?{_CODE}"
    rf"|{_CODE} ?(?:rec|record|row|registro|unico|caso|notific\w*|aih|d[no]|obito| [ab])|numerod[no]"
    r"|[pur]id|serial|[ug]uid|identifier|identificador|key|chave|index|idx|row|rowname|rownum|record|registro|seq\w*"
    r"|contador|unnamed 0|(?:person|patient|unique)id"
)

# The first pattern that matches the whole header wins.
_SUBJECTS: list[tuple[str, Kind, str]] = [
    ("birth_year", Kind.YEAR, rf"{_BIRTH} ?(?:year|yr|y|ano|yyyy)|(?:year|yr|ano|an) ?{_BIRTH}|yob"),
    ("birth_month", Kind.MONTH, rf"{_BIRTH} ?(?:month|mon|mo|m|mes|mm)|(?:month|mes) ?{_BIRTH}|mob"),
    ("birth_day", Kind.DAY, rf"(?:{_BIRTH} |b|dob)(?:day|d|dia|dd)|(?:day|dia) ?{_BIRTH}"),
    ("birth_date", Kind.DATE,
     rf"(?:(?:date?(?:of)?|data(?:de)?|dta?|d|fecha) ?)?(?!b$){_BIRTH}(?: ?(?:date|dt))?"
     r"|birthday|bdate|d o b|dn|geburtsdatum"),
    ("birth_place", Kind.TEXT,
     rf"{_BIRTH} ?(?:place|city|town)|(?:place|city|town|local|cidade) ?{_BIRTH}"
     r"|(?:\w+ )?(?:\w*natu(?:ral\w*)?|\w*mun\w* ?nasc\w*)|pob|bpl"),
    ("birth_region", Kind.CATEGORY,
     rf"{_BIRTH} ?(?:state|country|province)|(?:state|country|province|uf|pais) ?{_BIRTH}"),
    ("middle_name", Kind.MIDDLE_NAME,
     rf"(?:middle|midl|mid|second|segundo|m) ?(?:{_NAME}|initials?|init|i)"
     rf"|middle|m[in]|{_NAME} ?(?:meio|mid|middle)|(?:f|first|given|fore) ?name c? ?2"),
    ("maiden_name", Kind.TEXT,
     rf"(?:maiden|birth|previous|former) ?(?:sur|last )?{_NAME}|{_NAME} solteira|maiden"),
    ("nickname", Kind.TEXT, rf"nick ?name|alias|preferred name|{_NAME} social"),
    ("given_name", Kind.GIVEN_NAME,
     rf"(?:first|given|fore|christian|primeiro|primer|pre|pri|f|g|p) ?{_NAME}"
     rf"|first|given|{_NAME} ?(?:fi?rst|given|proprio)|pername 1|vorname|fn"),
    ("surname", Kind.SURNAME,
     rf"(?:last|family|sur|sobre|ultimo|l|s|u) ?{_NAME}|last|family|ultimo sobrenome"
     rf"|{_NAME} ?(?:last|family|familia|famille)|ape(?:l|ll)idos?(?: [pm]aterno)?"
     r"|(?:primer|segundo) apellido|pername 2|nachname|cognome|ln"),
    ("name", Kind.FULL_NAME,
     rf"(?:(?:full|complete|whole) ?)?{_NAME}(?: ?(?:completo|full|civil|pac\w*|r?nasc|rn))?"
     r"|first and surname|(?:patient|person)name"),
    ("name_suffix", Kind.CATEGORY, r"(?:name )?(?:suffix|sufx)(?: cd)?"),
    ("sex", Kind.SEX,
     rf"(?:{_CODE} ?)?(?:sexo?|gender|genero|sexe|sesso|geschlecht)(?: (?:{_CODE}|at birth|biologico))?"),
    ("cpf", Kind.CODE, r".*cpf.*"),
    ("nis", Kind.CODE, r".*\b(?:nis|pis|pasep)\b.*"),
    ("cns", Kind.CODE, r".*(?:\bcns\b|cartao (?:nacional|sus)).*|numsus"),
    ("ssn", Kind.CODE, r".*\b(?:ssn|soc ?sec\w*|social ?security\w*)\b.*"),
    ("document", Kind.CODE,
     rf"(?:{_CODE} )?(?:rg|nhs|nino|national|passport|passaporte|medicare|dni|curp|nif|tax"
     rf"|identidade|documento?|licen[cs]e|titulo eleitor)(?: ?{_CODE})?"),
    ("email", Kind.TEXT, r".*\be ?mail.*"),
    ("phone", Kind.CODE, r".*(?:phone|\btelefon|\b(?:fone|tel|mobile|cell|celular)\b).*"),
    ("postcode", Kind.CODE, r".*(?:post ?code|postal|\bzip|\bcep\b).*|pc|plz|enumpc"),
    ("municipality", Kind.MUNICIPALITY, r".*(?:\b(?:cod|co|cd|id)?mun(?:i|ic\w*|res\w*)?\b|\bmn\b|ibge).*"),
    ("city", Kind.TEXT, r".*\b(?:city|town|cidade|ciudad|locality|localidade|ville)\b.*"),
    ("district", Kind.TEXT,
     r".*\b(?:suburb|bairro|baires|neighbou?rhood|district|distrito|borough|parish|village)\b.*"),
    ("county", Kind.TEXT, r".*\b(?:county|concelho)\b.*"),
    ("marital_status", Kind.CATEGORY, r".*(?:marital|est(?:ado)? ?civ).*"),
    ("state", Kind.CATEGORY, r".*\b(?:state|uf|estado|province|provincia|region|regiao)\b.*"),
    ("country", Kind.CATEGORY, r".*\b(?:country|pais|nationality|nacionalidade|citizenship)\b.*"),
    ("house_number", Kind.CODE,
     rf"(?:street|house|hse|building|address) ?{_CODE}|numres|numero"
     rf"|{_CODE} (?:casa|logr\w*|end\w*|res\w*|numero)"),
    ("unit", Kind.CODE, rf"(?:unit|apt|apartment|flat)(?: ?{_CODE})?|compl\w*"),
    ("address", Kind.TEXT,
     r".*(?:addr|street|\b(?:endereco|endres|logr\w*|rua|morada|direccion|enumcap)\b).*"),
    ("race", Kind.CATEGORY, r".*\b(?:race|raca\w*|cor|ethnic\w*|etnia)\b.*"),
    ("occupation", Kind.TEXT, r".*\b(?:occupation|ocup\w*|profession|profissao|job)\b.*"),
    ("age", Kind.CATEGORY, r".*\b(?:age|idade\w*|edad)\b.*"),
]  # fmt: skip


def words(header: str) -> str:
    """`p.nomeDaMãe2 (2)` becomes `nome da mae 2`."""
    text = re.sub(r"^[A-Za-z]\w{0,2}\.(?=\w{3})| \(\d+\)$|\s*[(\[].*[)\]]$", "", anyascii(header))
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Za-z])(?=\d)", " ", text)
    return " ".join(re.findall(r"[a-z0-9]+", text.lower()))


@cache
def meaning(header: str) -> Meaning | None:
    """None for a header that says nothing we know."""
    text = words(header)
    if re.search(_LABEL, text):
        return LABEL
    bare = _bare(text)
    if re.fullmatch(_ROW_ID, text) or (re.fullmatch(_ROW_ID, bare) and bare != "no"):
        return ROW_ID if text != "numero" else _subject(text)
    for relative, pattern in _RELATIVES.items():
        if re.search(pattern, bare):
            return _of_relative(relative, _bare(re.sub(pattern, " ", bare)))
    if re.search(_EVENT, text) and not re.search(r"marital|^nomernasc$", text):
        return EVENT
    return _subject(bare or ("name" if re.search(r"pa[ct]ient|pessoa|person", text) else ""))


def _bare(text: str) -> str:
    return " ".join(_FILLER_WORDS.sub(" ", text).split())


def _subject(text: str) -> Meaning | None:
    unmarked = re.sub(r"^[abxy] | (?:[abxylr]|left|right|c? ?\d)$", "", text)  # `name_a`, `lname_c1`
    for form in dict.fromkeys((text, unmarked)):
        for subject, kind, pattern in _SUBJECTS:
            if re.fullmatch(pattern, form):
                return Meaning(subject, kind)
    return None


def _of_relative(relative: str, rest: str) -> Meaning:
    """A relative's name or birth date identifies the person; their age or schooling does not."""
    own = _subject(rest or "name")
    if own is None or own.subject == "age":
        return EVENT
    if relative == "employer":
        return Meaning(f"employer_{own.subject}", Kind.TEXT)
    if own.subject in ("name", "given_name", "middle_name", "surname"):
        return Meaning(f"{relative}_name", Kind.MOTHER_NAME if relative == "mother" else Kind.OTHER_NAME)
    return Meaning(f"{relative}_{own.subject}", own.kind)
