"""The sources that the methods cite."""

from dataclasses import dataclass, field

from bgms import _core


@dataclass(frozen=True)
class Source:
    """`label` cites it in a sentence. `authors` and `details` are as BibTeX writes them."""

    key: str
    label: str
    authors: str
    year: int | None
    title: str
    details: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        *first, last = self.authors.strip("{}").split(" and ")
        authors = f"{', '.join(first)}, & {last}" if first else last
        year = f" ({self.year})" if self.year else ""
        found = self.details
        volume = found.get("volume", "") + (f"({found['number']})" if "number" in found else "")
        parts = (found.get("journal"), volume, found.get("pages"), found.get("note"))
        link = f"https://doi.org/{found['doi']}" if "doi" in found else found.get("url", "")
        return f"{authors}{year}. {self.title}. {', '.join(filter(None, parts))}. {link}".strip()

    def bibtex(self) -> str:
        fields = {"author": self.authors, "title": f"{{{self.title}}}", "year": self.year}
        fields |= self.details
        lines = (f"  {key} = {{{text}}},\n" for key, text in fields.items() if text)
        entry = f"@{'article' if 'journal' in self.details else 'misc'}{{{self.key},\n"
        return f"{entry}{''.join(lines)}}}\n".translate(_IN_TEX)


def _article(journal: str, volume: int, number: int, pages: str, doi: str) -> dict[str, str]:
    issue = {"volume": str(volume), "number": str(number)}
    return {"journal": journal, **issue, "pages": pages, "doi": doi}


_IN_TEX = str.maketrans({"ü": r"{\"u}", "é": r"{\'e}", "õ": r"{\~o}", "–": "--"})

SOFTWARE = Source(
    "bgms_rs",
    f"bgms-rs {_core.VERSION}",
    "{The bgms-rs contributors}",
    None,
    "bgms-rs: Bayesian graphical models for ordinal, continuous and mixed data",
    {"note": f"Version {_core.VERSION}"},
)
R_PACKAGE = Source(
    "marsman2026bgms",
    "Marsman & van den Bergh, 2026",
    "Marsman, M. and van den Bergh, D.",
    2026,
    "bgms: Bayesian Analysis of Graphical Models",
    {"note": "R package version 0.2.0.0", "url": "https://CRAN.R-project.org/package=bgms"},
)
ORDINAL = Source(
    "marsman2025ordinal",
    "Marsman, van den Bergh & Haslbeck, 2025",
    "Marsman, M. and van den Bergh, D. and Haslbeck, J. M. B.",
    2025,
    "Bayesian analysis of the ordinal Markov random field",
    _article("Psychometrika", 90, 1, "146–182", "10.1017/psy.2024.4"),
)
DIFFERENCES = Source(
    "marsman2025differences",
    "Marsman, Waldorp et al., 2025",
    "Marsman, M. and Waldorp, L. J. and Sekulovski, N. and Haslbeck, J. M. B.",
    2025,
    "Bayes factor tests for group differences in ordinal and binary graphical models",
    _article("Psychometrika", 90, 5, "1809–1842", "10.1017/psy.2025.10060"),
)
INCLUSION = Source(
    "sekulovski2024testing",
    "Sekulovski et al., 2024",
    "Sekulovski, N. and Keetelaar, S. and Huth, K. B. S. and Wagenmakers, E.-J. and "
    "van Bork, R. and van den Bergh, D. and Marsman, M.",
    2024,
    "Testing conditional independence in psychometric networks: An analysis of three Bayesian "
    "methods",
    _article("Multivariate Behavioral Research", 59, 5, "913–933", "10.1080/00273171.2024.2345915"),
)
BLOCK_PRIOR = Source(
    "sekulovski2025block",
    "Sekulovski et al., 2026",
    "Sekulovski, N. and Arena, G. and Haslbeck, J. M. B. and Huth, K. B. S. and "
    "Friel, N. and Marsman, M.",
    2026,
    "A stochastic block prior for clustering in graphical models",
    {"journal": "Psychological Methods", "doi": "10.1037/met0000847"},
)
BLOCK_COUNT = Source(
    "geng2019probabilistic",
    "Geng, Bhattacharya & Pati, 2019",
    "Geng, J. and Bhattacharya, A. and Pati, D.",
    2019,
    "Probabilistic community detection with unknown number of communities",
    _article(
        "Journal of the American Statistical Association",
        114,
        526,
        "893–905",
        "10.1080/01621459.2018.1458618",
    ),
)
R_HAT = Source(
    "vehtari2021rank",
    "Vehtari et al., 2021",
    "Vehtari, A. and Gelman, A. and Simpson, D. and Carpenter, B. and Bürkner, P.-C.",
    2021,
    "Rank-normalization, folding, and localization: An improved R-hat for assessing convergence of "
    "MCMC",
    _article("Bayesian Analysis", 16, 2, "667–718", "10.1214/20-BA1221"),
)
LOUVAIN = Source(
    "blondel2008fast",
    "Blondel et al., 2008",
    "Blondel, V. D. and Guillaume, J.-L. and Lambiotte, R. and Lefebvre, E.",
    2008,
    "Fast unfolding of communities in large networks",
    _article(
        "Journal of Statistical Mechanics: Theory and Experiment",
        2008,
        10,
        "P10008",
        "10.1088/1742-5468/2008/10/P10008",
    ),
)
MULTILEVEL_VAR = Source(
    "bringmann2013network",
    "Bringmann et al., 2013",
    "Bringmann, L. F. and Vissers, N. and Wichers, M. and Geschwind, N. and Kuppens, P. and "
    "Peeters, F. and Borsboom, D. and Tuerlinckx, F.",
    2013,
    "A network approach to psychopathology: New insights into clinical longitudinal data",
    _article("PLoS ONE", 8, 4, "e60188", "10.1371/journal.pone.0060188"),
)
GRAPHICAL_VAR = Source(
    "epskamp2018gaussian",
    "Epskamp et al., 2018",
    "Epskamp, S. and Waldorp, L. J. and Mõttus, R. and Borsboom, D.",
    2018,
    "The Gaussian graphical model in cross-sectional and time-series data",
    _article("Multivariate Behavioral Research", 53, 4, "453–480", "10.1080/00273171.2018.1454823"),
)
LATENT_CENTRING = Source(
    "asparouhov2018dynamic",
    "Asparouhov, Hamaker & Muthén, 2018",
    "Asparouhov, T. and Hamaker, E. L. and Muthén, B.",
    2018,
    "Dynamic structural equation models",
    _article("Structural Equation Modeling", 25, 3, "359–388", "10.1080/10705511.2017.1406803"),
)
RANDOM_INTERCEPTS = Source(
    "hamaker2015critique",
    "Hamaker, Kuiper & Grasman, 2015",
    "Hamaker, E. L. and Kuiper, R. M. and Grasman, R. P. P. P.",
    2015,
    "A critique of the cross-lagged panel model",
    _article("Psychological Methods", 20, 1, "102–116", "10.1037/a0038889"),
)
INFLUENCE = Source(
    "robinaugh2016identifying",
    "Robinaugh, Millner & McNally, 2016",
    "Robinaugh, D. J. and Millner, A. J. and McNally, R. J.",
    2016,
    "Identifying highly influential nodes in the complicated grief network",
    _article("Journal of Abnormal Psychology", 125, 6, "747–757", "10.1037/abn0000181"),
)
BRIDGES = Source(
    "jones2021bridge",
    "Jones, Ma & McNally, 2021",
    "Jones, P. J. and Ma, R. and McNally, R. J.",
    2021,
    "Bridge centrality: A network approach to understanding comorbidity",
    _article("Multivariate Behavioral Research", 56, 2, "353–367", "10.1080/00273171.2019.1614898"),
)
_ALPHABETICAL = (
    *(LATENT_CENTRING, LOUVAIN, MULTILEVEL_VAR, GRAPHICAL_VAR, BLOCK_COUNT, RANDOM_INTERCEPTS),
    *(BRIDGES, R_PACKAGE, ORDINAL, DIFFERENCES, INFLUENCE),
    *(BLOCK_PRIOR, INCLUSION, SOFTWARE, R_HAT),
)


def cite(*sources: Source) -> str:
    return f"({'; '.join(source.label for source in sources)})"


def cited(text: str) -> list[Source]:
    return [source for source in _ALPHABETICAL if source.label in text]


def with_references(text: str) -> str:
    """The text, and below it a line for each source that it cites."""
    return "\n".join([text, "", "References", *map(str, cited(text))])


def bibtex(text: str) -> str:
    return "\n".join(source.bibtex() for source in cited(text))
