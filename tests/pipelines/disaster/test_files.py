"""EM-DAT, UNOSAT and the knowledge layers, which come only as files."""

import json
import shutil

import pandas as pd
import pytest
import shapefile
from pyproj import CRS

from data_contracts.errors import InputError
from pipelines.disaster.sample_world import sample_emdat, write_emdat
from pipelines.disaster.sources.emdat import EMDAT
from pipelines.disaster.sources.knowledge import KNOWLEDGE
from pipelines.disaster.sources.unosat import UNOSAT
from tests.support.homes import real
from tests.support.reading import read_source


def rows_of(source, home, path):
    tables, bad = read_source(source, home, path)
    assert not bad
    return tables[source.tables[0].name]


def write_geojson(path, *features):
    features = [{"type": "Feature", "geometry": g, "properties": p} for g, p in features]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def test_both_emdat_layouts_give_the_same_rows_and_empty_is_not_zero(home, tmp_path):
    rows = sample_emdat(30).astype({"Latitude": object, "Longitude": object})
    rows.loc[0, ["Latitude", "Longitude"]] = -1.51, -78.2
    write_emdat(rows, tmp_path / "today.xlsx")
    rows.loc[0, ["Latitude", "Longitude"]] = "1.51 S", "78.2 W"
    write_emdat(rows, tmp_path / "older.xlsx", older=True)
    today, older = (rows_of(EMDAT, home, tmp_path / f"{n}.xlsx") for n in ("today", "older"))
    pd.testing.assert_frame_equal(*(own.drop(columns="last_update") for own in (today, older)))
    assert older[["latitude", "longitude"]].iloc[0].tolist() == [-1.51, -78.2]
    assert older["deaths"].isna().sum() == rows["Total Deaths"].isna().sum() > 0


def test_a_projected_shapefile_gives_what_geojson_does_alone_or_zipped(home, tmp_path):
    (folder := tmp_path / "layers").mkdir()
    values = {"EventCode": "EQ20300102HTI", "Main_Dmg": "Severe Damage", "SensorDate": "14/01/2030"}
    with shapefile.Writer(folder / "sites") as layer:
        for name in values:
            layer.field(name, "C")
        layer.point(500_000, 0)  # the central meridian of UTM zone 18, at the equator
        layer.record(**values)
    (folder / "sites.prj").write_text(CRS("EPSG:32618").to_wkt("WKT1_ESRI"))
    point = {"type": "Point", "coordinates": [-75, 0]}
    expected = rows_of(UNOSAT, home, write_geojson(tmp_path / "sites.geojson", (point, values)))
    assert expected[["grade", "event_date"]].iloc[0].tolist() == [
        "severe",
        pd.Timestamp("2030-01-02"),
    ]
    assert expected["observed"][0] == pd.Timestamp("2030-01-14")
    shutil.make_archive(tmp_path / "layers", "zip", folder)
    for path in (folder, folder / "sites.shp", tmp_path / "layers.zip"):
        pd.testing.assert_frame_equal(rows_of(UNOSAT, home, path), expected)

    (folder / "sites.shp").write_bytes((folder / "sites.shp").read_bytes()[:60])
    with pytest.raises(InputError, match=r"sites\.shp is truncated"):
        read_source(UNOSAT, home, folder)
    (folder / "sites.dbf").unlink()
    with pytest.raises(InputError, match=r"needs sites\.dbf"):
        read_source(UNOSAT, home, folder)


def test_the_real_haiti_layers(home):
    rows = rows_of(UNOSAT, home, real("unosat"))
    assert rows["grade"].value_counts().to_dict() == {"possible": 204, "moderate": 73, "severe": 41}
    assert set(rows["event_date"]) == {pd.Timestamp("2021-08-14")}


def test_knowledge_layers_are_told_apart_and_placed(home, tmp_path):
    (folder := tmp_path / "layers").mkdir()
    (folder / "a.csv").write_text("FIPS,E_TOTPOP,RPL_THEMES\n6037,1000,-999\n")
    (folder / "b.csv").write_text("name,kind,county_fips\nHall,Storm shelter,48201\n")
    (folder / "c.csv").write_text("name,country,weight\nRelief hub,hti,2\n")
    square = {"type": "Polygon", "coordinates": [[[0, -1], [2, -1], [2, 1], [0, 1], [0, -1]]]}
    write_geojson(folder / "d.json", (square, {"Name": "Port"}))
    rows = rows_of(KNOWLEDGE, home, folder).set_index(["layer", "name"])
    assert rows.loc["population", "06037"][["value", "area"]].tolist() == [1000, "CA"]
    assert pd.isna(rows.loc["vulnerability", "06037"]["value"])
    houston = rows.loc["shelter", "Hall"][["latitude", "longitude"]].tolist()
    assert houston == pytest.approx([29.8, -95.4], abs=0.2)
    assert rows.loc["critical", "Relief hub"][["value", "area"]].tolist() == [2, "HTI"]
    assert rows.loc["critical", "Port"]["radius_km"] == pytest.approx(111.2 * 2**0.5, abs=1)
