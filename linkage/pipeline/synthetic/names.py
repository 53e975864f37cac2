"""The words that invented people's names are made of, and the ways each is misspelt."""

import random
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

# Each list runs from common to rare. An underscore joins a surname to its particle.
FEMALE = """MARIA ANA FRANCISCA ANTÔNIA JULIANA MÁRCIA ADRIANA FERNANDA PATRÍCIA ALINE SANDRA CAMILA AMANDA
BRUNA JÉSSICA LETÍCIA JÚLIA LUCIANA VANESSA MARIANA GABRIELA VERA VITÓRIA LARISSA CLÁUDIA BEATRIZ RITA LUANA
SÔNIA RENATA ELIANE JOSEFA SIMONE NATÁLIA CRISTIANE CARLA DÉBORA ROSÂNGELA JAQUELINE ROSA DANIELA APARECIDA
MARLENE TEREZINHA RAIMUNDA ANDRÉIA FABIANA LÚCIA RAQUEL ÂNGELA RAFAELA JOANA LUZIA ELAINE DANIELE REGINA
DAIANE SUELI ALESSANDRA ISABEL BIANCA FLÁVIA ÉRICA VIVIANE SILVANA PRISCILA PAULA LUÍZA TEREZA ISABELA
TATIANE MARTA CAROLINE JANAÍNA MÔNICA LAURA CLARA ALICE HELENA SOFIA EDUARDA CECÍLIA LÍVIA YASMIN THAÍS
KELLY MICHELE SABRINA SOLANGE IRENE IVONE NEUSA CÉLIA FÁTIMA SEBASTIANA BENEDITA SEVERINA IRACEMA DALVA
GLÓRIA NAIR ZILDA ODETE JUREMA MAÍRA TAINÁ IARA HELOÍSA VALENTINA MANUELA GIOVANNA ESTER RUTH DENISE"""
MALE = """JOSÉ JOÃO ANTÔNIO FRANCISCO CARLOS PAULO PEDRO LUCAS LUIZ MARCOS GABRIEL RAFAEL DANIEL MARCELO BRUNO
EDUARDO FELIPE RAIMUNDO RODRIGO MANOEL MATHEUS ANDRÉ FERNANDO FÁBIO LEONARDO GUSTAVO GUILHERME LEANDRO THIAGO
ANDERSON RICARDO MÁRCIO JORGE SEBASTIÃO ALEXANDRE ROBERTO EDSON DIEGO VÍTOR SÉRGIO CLÁUDIO GERALDO ADRIANO
LUCIANO JÚLIO RENATO ALEX VINÍCIUS ROGÉRIO SAMUEL RONALDO MÁRIO FLÁVIO IGOR DOUGLAS DAVI JEFFERSON CÍCERO
MIGUEL ROBSON MAURÍCIO DANILO HENRIQUE CAIO REGINALDO JOAQUIM BENEDITO GILBERTO NELSON WELLINGTON WILLIAM
ARTHUR HEITOR BERNARDO SEVERINO OSVALDO VALDIR WAGNER WESLEY EVERTON CRISTIANO FABIANO JULIANO AUGUSTO CÉSAR
OTÁVIO MURILO ENZO ELIAS MOISÉS ISAAC JONAS DOMINGOS EXPEDITO UBIRAJARA MOACIR CAUÃ RUAN YURI HUGO"""
SURNAMES = """DA_SILVA DOS_SANTOS DE_OLIVEIRA DE_SOUZA PEREIRA FERREIRA ALVES LIMA RODRIGUES GOMES DA_COSTA
RIBEIRO MARTINS DE_JESUS CARVALHO DE_ALMEIDA LOPES SOARES FERNANDES VIEIRA BARBOSA DO_NASCIMENTO ARAÚJO ROCHA
DIAS DA_CONCEIÇÃO MOREIRA NUNES ANDRADE MENDES MARQUES MACHADO DE_FREITAS CARDOSO RAMOS GONÇALVES SANTANA
TEIXEIRA BATISTA DOS_REIS MELO MORAES BORGES PINTO CAVALCANTE BEZERRA MONTEIRO MOURA CORREIA CAMPOS CASTRO
DA_CRUZ MIRANDA DUARTE BARROS PINHEIRO FARIAS MEDEIROS DA_CUNHA LEITE NOGUEIRA TAVARES COELHO PIRES XAVIER
BRITO SALES AZEVEDO FONSECA MATOS SIQUEIRA MACEDO QUEIROZ GUIMARÃES AGUIAR AMARAL BRAGA VIANA MAIA MENEZES
SAMPAIO PACHECO FIGUEIREDO BRANDÃO VASCONCELOS MAGALHÃES PEIXOTO BITTENCOURT DO_CARMO DOS_ANJOS DA_LUZ
DAS_NEVES DE_ASSIS DO_PRADO CHAVES LACERDA TOLEDO FURTADO REZENDE PAIVA DANTAS LEAL VALADARES SCHMIDT MÜLLER
BECKER WEBER ROSSI FERRARI BIANCHI TANAKA SATO YAMAMOTO KOWALSKI HADDAD GUAJAJARA ALBUQUERQUE SEIXAS"""
SUFFIXES = ("FILHO", "JÚNIOR")

# Rarer names are composed from a stem and an ending, as many Brazilian names are.
STEMS = """ED JOS ROS MAR LUC GIL VAL CLE ADE ELI GEN IVAN JUC NIL DEN ERI FRANC JAN LIND OSM REG SID VAN ZEN
AUR CLAUD DOR EVAN GLEI IR JOEL KEL LAUD NEU ODA RON SIL TAM WAND ALD"""
FEMALE_ENDINGS = "ILENE INEIDE IANE ILDA INALVA ICLEIA IMARA ELMA ISETE INÉIA ANIRA ELINA ICE IVÂNIA"
MALE_ENDINGS = "ILSON INALDO IVALDO IMAR ENILDO IVAN ERSON ILTON EMIR INEI ÉSIO ISMAR ÁRIO ONE"
SURNAME_STEMS = """ALBERN BARR BELM BOT CAB CALD CAMP CARR CORD ESP FAG FALC FIG FONT GALV GOUV GUED LAR LOUR
MAC MALH MARC MEIR MONT NEGR OUR PAD PED PIM PORT QUINT RAB SALG SARM SEP TAB TRIG VALG VERD ZAN"""
SURNAME_ENDINGS = (
    "EIRA EIRO ELO ELA ADO ANHA INHO EDO AL ÃO ARES ONI ETTI INI ATO OSO ENTE IM UCCI ESKI AÇO OTA ILHA EZ"
)

KEYBOARD_ROWS = ("QWERTYUIOP", "ASDFGHJKLÇ", "ZXCVBNM")
SOUND_ALIKES = (
    ("Ç", "SS"), ("CH", "X"), ("X", "CH"), ("LH", "LI"), ("NH", "N"), ("RR", "R"), ("EI", "E"), ("OU", "O"),
    ("SON", "SSOM"), ("IL", "IU"), ("AL", "AU"), ("CE", "SE"), ("CI", "SI"), ("QU", "K"), ("H", ""),
    ("Z", "S"), ("ES", "EZ"), ("I", "Y"), ("V", "W"), ("T", "TT"), ("ÃO", "AM"), ("O", "U"),
)  # fmt: skip

# The forms of a word, as columns of Vocabulary.spellings. Every column from FIRST_SLIP on is a typing slip.
RIGHT, BARE, INITIAL, BY_EAR, FIRST_SLIP, FORMS = 0, 1, 2, 3, 5, 12

Words = NDArray[np.int32]


@dataclass(frozen=True)
class Pool:
    """A run of words, drawn with Zipf-Mandelbrot frequencies."""

    start: int
    size: int
    offset: float

    def draw(self, rng: np.random.Generator, count: int) -> Words:
        weights = (np.arange(self.size) + self.offset) ** -1.15
        return (self.start + rng.choice(self.size, count, p=weights / weights.sum())).astype(np.int32)


@dataclass(frozen=True)
class Vocabulary:
    spellings: pa.Array  # [word * FORMS + form], each with a trailing space; word 0 is empty
    female: Pool
    male: Pool
    surnames: Pool
    suffixes: Pool
    alike: Words  # per word, its alphabetical neighbour in the pool: the name that its twin would get


def _slip(word: str, rng: random.Random) -> str:
    at = rng.randrange(len(word))
    row = next((row for row in KEYBOARD_ROWS if word[at] in row), "AEIOU")
    beside = row[(row.find(word[at]) + rng.choice((-1, 1))) % len(row)]
    swapped = word[at : at + 2][::-1] + word[at + 2 :]
    rest = word[at + 1 :]
    return word[:at] + rng.choice((beside + rest, beside + rest, rest, word[at] + word[at:], swapped))


def _by_ear(word: str, rng: random.Random) -> str:
    heard = [pair for pair in SOUND_ALIKES if pair[0] in word]
    return word.replace(*rng.choice(heard), 1) if heard else word


def _forms(entry: str, rng: random.Random) -> list[str]:
    particle, _, word = entry.rpartition("_")
    wrong = [_by_ear(word, rng) for _ in range(BY_EAR, FIRST_SLIP)]
    wrong += [_slip(word, rng) for _ in range(FIRST_SLIP, FORMS)]
    forms = [f"{particle} {word}", word, word[0], *(f"{particle} {form}" for form in wrong)]
    return [form.lstrip() + " " for form in forms]


@cache
def vocabulary() -> Vocabulary:
    rng = random.Random(0)
    entries, alike, pools = [""], [0], []
    for common, stems, endings, offset in (
        (FEMALE, STEMS, FEMALE_ENDINGS, 2.0),
        (MALE, STEMS, MALE_ENDINGS, 3.0),
        (SURNAMES, SURNAME_STEMS, SURNAME_ENDINGS, 2.5),
        (" ".join(SUFFIXES), "", "", 1.0),
    ):
        composed = [stem + ending for stem, ending in product(stems.split(), endings.split())]
        words = list(dict.fromkeys(common.split() + rng.sample(composed, len(composed))))
        order = np.argsort(words)
        alike += (len(entries) + np.roll(order, -1)[np.argsort(order)]).tolist()
        pools.append(Pool(len(entries), len(words), offset))
        entries += words
    spellings = [""] * FORMS + [form for entry in entries[1:] for form in _forms(entry, rng)]
    female, male, surnames, suffixes = pools
    return Vocabulary(pa.array(spellings), female, male, surnames, suffixes, np.array(alike, np.int32))
