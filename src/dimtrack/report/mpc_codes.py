"""The values that the Minor Planet Center accepts in ADES fields.

They are from its page "Valid ADES Field Values" and its list of observatory codes of October 2026.
"""

MODES = ("CCD", "CMO", "VID", "TDI", "OCC")
DEPRECATED_MODES = ("PHO", "ENC", "PMT", "MIC", "MER", "UNK")
CATALOGS = (
    *("Gaia3", "Gaia3E", "Gaia2", "Gaia1", "Gaia_2016", "Gaia_Int", "PS1_DR1", "PS1_DR2"),
    *("ATLAS2", "UCAC5", "UCAC4", "URAT1", "2MASS", "NOMAD", "PPMXL", "UBSC"),
)
DEPRECATED_CATALOGS = (
    *("UCAC3", "UCAC2", "UCAC1", "USNOB1", "USNOA2", "USNOSA2", "USNOA1", "USNOSA1"),
    *("Tyc2", "Tyc1", "Hip2", "Hip1", "ACT", "GSCACT", "GSC2.3", "GSC2.2", "GSC1.2", "GSC1.1"),
    *("GSC1.0", "GSC", "SDSS8", "SDSS7", "CMC15", "CMC14", "SSTRC4", "SSTRC1", "MPOSC3", "PPM"),
    *("AC", "SAO1984", "SAO", "AGK3", "FK4", "ACRS", "LickGas", "Ida93", "Perth70", "COSMOS"),
    *("Yale", "ZZCAT", "IHW", "GZ", "UNK"),
)
#: The codes without fixed coordinates. Each of their observations must state where it was made.
ROVING_STATIONS = ("247", "270", "275")
SPACE_STATIONS = (
    *("245", "249", "250", "258", "273", "274", "288", "289", "311", "313", "314", "315", "332"),
    *("335", "336", "338", "339", "C49", "C50", "C51", "C52", "C53", "C54", "C55", "C56", "C57"),
    *("C58", "C59"),
)
