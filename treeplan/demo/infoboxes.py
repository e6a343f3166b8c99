"""A few made-up infoboxes, as `prepare wikipedia` gives them."""

INFOBOXES = [
    {
        "page_title": "Mira Voss",
        "page_template": "Infobox artist",
        "birth_date": "{{birth date|1901|4|9}}",
        "birth_place": "[[Aarhus]], Denmark",
        "death_date": "{{death date and age|1980|6|2|1901|4|9}}",
        "nationality": "[[Danes|Danish]]",
        "known_for": "{{hlist|Painting|sculpture}}",
    },
    {
        "page_title": "The Salt Orchard (film)",
        "page_template": "Infobox film",
        "director": "[[Ines Calloway]]",
        "starring": "{{plainlist|\n* [[Tom Arden (actor)|Tom Arden]]\n* Lucy Brandt\n}}",
        "released": "{{film date|1984|3|16|United States}}",
        "country": "United States",
    },
    {
        "page_title": "Orm Creek, Ohio",
        "page_template": "Infobox settlement",
        "settlement_type": "[[Village (United States)|Village]]",
        "subdivision_name": "{{USA}}",
        "subdivision_name1": "[[Ohio]]",
        "subdivision_name2": "[[Kelby County, Ohio|Kelby]]",
        "population_total": "1204<ref>{{cite web|title=Census}}</ref>",
        "population_as_of": "[[2020 United States census|2020]]",
    },
    {"page_title": "Tarn bell", "page_template": "Infobox instrument", "classification": "[[Percussion]]"},
]
