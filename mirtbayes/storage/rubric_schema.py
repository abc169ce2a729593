"""Every stored field of how the answers were read and scored."""

from mirtbayes.data.reading_record import Choice, Reading
from mirtbayes.data.rubric import CovariateRubric, ItemRubric, Layout, Rubric
from mirtbayes.storage.facts import Facts


def write_reading(reading: Reading) -> Facts:
    choices = [{"name": name, "words": words, "in_memory": in_memory} for name, words, in_memory in reading.choices]
    return {"file": reading.file, "sha256": reading.sha256, "choices": choices}


def read_reading(facts: Facts | None) -> Reading | None:
    if facts is None:
        return None
    choices = (Choice(choice["name"], tuple(choice["words"]), choice["in_memory"]) for choice in facts["choices"])
    return Reading(facts["file"], facts["sha256"], tuple(choices))


def write_rubric(rubric: Rubric) -> Facts:
    layout = rubric.layout
    return {
        "items": {
            name: {
                "scale": item.scale,
                "categories": dict(sorted(item.categories.items())),
                "others": item.others,
                "is_reversed": item.is_reversed,
            }
            for name, item in rubric.items.items()
        },
        "covariates": {
            name: {"levels": coding.levels, "missing": sorted(coding.missing)}
            for name, coding in rubric.covariates.items()
        },
        "not_reached": rubric.not_reached,
        "layout": {
            "other_columns": layout.other_columns,
            "person": layout.person,
            "long": layout.long,
            "points_headings": layout.points_headings,
            "suffix": layout.suffix,
            "text_layout": layout.text_layout,
            "id_width": layout.id_width,
            "encoding": layout.encoding,
        },
    }


def read_rubric(facts: Facts | None) -> Rubric | None:
    if facts is None:
        return None
    layout = facts["layout"]
    return Rubric(
        items={
            name: ItemRubric(tuple(item["scale"]), item["categories"], item["others"], item["is_reversed"])
            for name, item in facts["items"].items()
        },
        covariates={
            name: CovariateRubric(tuple(coding["levels"]), frozenset(coding["missing"]))
            for name, coding in facts["covariates"].items()
        },
        not_reached=facts["not_reached"],
        layout=Layout(
            other_columns=tuple(layout["other_columns"]),
            person=tuple(layout["person"]),
            long=tuple(layout["long"]),
            points_headings=tuple(layout["points_headings"]),
            suffix=layout["suffix"],
            text_layout=layout["text_layout"],
            id_width=layout["id_width"],
            encoding=layout["encoding"],
        ),
    )
