"""Line lists and case counts, in the shapes that outbreak analysts' tools save."""

import gzip
import random
import zipfile
from datetime import date, datetime, timedelta

import networkx as nx
import numpy as np
import pytest

from distsrc import InputError, as_graph, read_arrivals, read_graph, read_snapshot
from distsrc.files.options import OBSERVATION_OPTIONS
from distsrc.files.tables import splitting

PATH = as_graph(nx.path_graph(range(1, 100)))
TOWNS = as_graph(nx.path_graph(["Bo", "Kenema", "Kono", "Port Loko"]))


@pytest.fixture
def table(save):
    """Write a table whose lines are given between slashes."""
    return lambda text: save(text.replace(" / ", "\n") + "\n")


def times_of(arrivals):
    times = [None if np.isnan(time) else time for time in arrivals.times.tolist()]
    assert len(set(arrivals.sensors)) == len(times)
    return dict(zip(arrivals.sensors, times, strict=True))


@pytest.mark.parametrize("seed", range(20))
def test_one_line_list_gives_both_a_snapshot_and_arrivals(save, seed):
    rng, start = random.Random(seed), date(2021, 3, 10)
    cases = {node: rng.randrange(40) for node in rng.sample(range(1, 76), 18)}
    undated = min(cases)
    spell = rng.choice(["%Y-%m-%d", "%d.%m.%Y", "%d %b %Y", "%m/%d/%Y", "%Y%m%d"])
    rows = [
        {
            "id": node,
            "age": rng.randint(1, 90),
            "role": rng.choice(["staff", "resident"]),
            "test_result": "Positive" if node in cases else rng.choice(["negative", "", "NA"]),
            "test_date": (start + timedelta(50)).strftime(spell),
            "onset_date": (start + timedelta(cases[node])).strftime(spell) if node in cases else "",
            "fever": rng.choice(["yes", "no"]),
        }
        for node in range(1, 76)
    ]
    rows[undated - 1]["onset_date"] = ""
    header, separator = rng.sample(list(rows[0]), len(rows[0])), rng.choice(",;\t")
    lines = [header, *([str(row[name]) for name in header] for row in rows)]
    path = save("\n".join(map(separator.join, lines)))

    snapshot = read_snapshot(path, PATH)
    assert (snapshot.infected, snapshot.susceptible) == (sorted(cases), [])
    assert "the times in 'onset_date'" in snapshot.left_aside
    del cases[undated]
    arrivals, first = read_arrivals(path, PATH), min(cases.values())
    assert times_of(arrivals) == {node: day - first for node, day in cases.items()}
    assert arrivals.epoch.date() == start + timedelta(first)
    assert {"1 case with no time", "57 rows with no known case"} < set(arrivals.left_aside)


@pytest.mark.parametrize(
    ("text", "infected"),
    [
        ('"","x" / "1",5 / "2",9', [5, 9]),
        ('"x" / "1" 5 / "2" 9', [5, 9]),
        ("x / 5 / 1e+01", [5, 10]),
        (",0 / 0,5 / 1,9", [5, 9]),
        ("Unnamed: 0,case_id,age / 0,5,30 / 1,9,31", [5, 9]),
        (",status / 5,I / 9,I / 3,S", [5, 9]),
        ("id,age,sex / 1,50,0 / 2,70,1", [1, 2]),
        ("case_id,infector,generation / 5,NA,0 / 9,5,1", [5, 9]),
        ("id,ill / 5,TRUE / 6,FALSE / 9,TRUE", [5, 9]),
        ("id,is_case,vaccinated / 5,1,0 / 6,0,1 / 9,1,1", [5, 9]),
        ("id,state,PCR result / 5,Texas,Detected / 6,Ohio,Not detected / 7,Ohio,pending", [5]),
        ("id,result / 5,negative / 5,positive / 6,negative", [5]),
        (
            "visualId,classification / 5,LNG_REFERENCE_DATA_CATEGORY_CASE_CLASSIFICATION_CONFIRMED"
            " / 6,LNG_REFERENCE_DATA_CATEGORY_CASE_CLASSIFICATION_NOT_A_CASE_DISCARDED",
            [5],
        ),
        (
            "case_id,date_onset,outcome,fever / 5,2014-05-13,Death,no / 9,NA,Recover,yes",
            [5, 9],
        ),
        ("area,day 1,day 2 / 5,3,4 / 6,0,0 / 9,1,2", [5, 9]),
        ("district,cases / 5,3 / 6,0 / 9,1 / Total,4", [5, 9]),
        ("id,classification / 5,Confirmed. / 6,Not a case (discarded)", [5]),
        ("record_id,pcr,case_form_complete / 5,1,2 / 6,0,2 / 9,1,2", [5, 9]),
        ("id,stage / 5,I / 9,II", [5, 9]),
        ("node,case_number,lab_id / 5,1,1 / 9,2,2", [5, 9]),
        ("node,round / 5,0 / 9,4", [5, 9]),
        ("node,t / 5,0 / 9,4", [5, 9]),
        ("node,x,y / 5,0,3 / 9,4,0", [5, 9]),
        ("node,cases / 5,3 / 6,0 / 9,1", [5, 9]),
        ("node,day,cases / 5,1,0 / 5,2,3 / 6,1,0 / 6,2,0", [5]),
        ("node,2021-03-01,2021-03-02 / 5,0,3 / 6,0,0", [5]),
    ],
)
def test_the_cases_of_a_table(table, text, infected):
    assert read_snapshot(table(text), PATH).infected == infected


def test_only_the_never_infected_are_susceptible(table):
    text = "node,state,onset,sex / 1,R,3,f / 2,S,,m / 3,never infected,,f / 4,negative,,m / 5,,,f"
    snapshot = read_snapshot(table(text), PATH)
    assert (snapshot.infected, snapshot.recovered, snapshot.susceptible) == ([], [1], [2, 3])
    assert snapshot.left_aside == ["the times in 'onset'", "1 row with no state"]
    assert times_of(read_arrivals(table(text), PATH)) == {1: 3, 2: None, 3: None}


@pytest.mark.parametrize(
    ("text", "option", "value", "infected"),
    [
        ("id,case_id,status / 1,5,infected / 2,7,S / 3,9,I", "node_column", "case_id", [5, 9]),
        ("id,farm / 1,5 / 2,9", "node_column", 2, [5, 9]),
        ("node,phase / 5,I / 6,S", "state_column", "Phase", [5]),
        ("id,measles / 5,yes / 6,no", "state_column", "2", [5]),
        ("patient,onset,flu / 5,3,1 / 6,,0", "state_column", "flu", [5]),
        ("id,hiv_status / 5,positive / 6,negative", "state_column", "none", [5, 6]),
        ("id,status,result / 5,case,pos / 6,case,neg", "state_column", "result", [5]),
        ("id,status / 5,alive / 6,dead", "state_column", "none", [5, 6]),
        ("id,ill / 5,1 / 6,2", "case_states", "1", [5]),
        ("node / 5 / #REF!", "skip_unknown", True, [5]),
        ("id,pcr_day_7 / 5,positive / 6,negative", "state_column", 2, [5]),
        ("id,date_positive / 5,2021-03-01 / 6,", "time_column", 2, [5]),
        ("id,result / 5,P / 6,N", "case_states", "P", [5]),
        ("id,status / 5,confirmed / 6,suspected / 7,probable", "case_states", "confirmed", [5]),
        ("id,onset / 5,2021-03-01 / 6,", "time_column", "onset", [5]),
        ("node,time / 5,1 / 6,", "state_column", "none", [5, 6]),
        ("id,new cases,total cases / 5,0,4 / 6,0,0", "count_column", "total cases", [5]),
        ("id,covid_test / 5,1 / 6,2", "case_states", "1", [5]),
        ("id,type / 5,Case / 6,Contact", "state_column", "none", [5, 6]),
        ("id,swab / 5,positive / 6,", "state_column", "swab", [5]),
        ("district,n / 5,10 / 6,0", "count_column", "n", [5]),
        ("id,area,cholera_cases / 5,80,10 / 6,90,0", "count_column", 3, [5]),
        ("id,score / 5,10 / 6,0", "count_column", "none", [5, 6]),
        ("id,cases / 5,3 / 6,9999 / 7,0", "missing", 9999, [5]),
        ("5 / 200 / 9", "skip_unknown", True, [5, 9]),
    ],
)
def test_an_unclear_snapshot_names_the_option_that_settles_it(table, text, option, value, infected):
    with pytest.raises(InputError, match=option.replace("_", "-")):
        read_snapshot(table(text), PATH)
    assert read_snapshot(table(text), PATH, **{option: value}).infected == infected


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("case_id,date_of_onset,sex / 1,2021-03-16,f / 5,2021-03-17,m", {1: 0, 5: 1}),
        ("id,dob,onsetDate / 1,1990-01-02,16mar2021 / 5,1950-02-03,18mar2021", {1: 0, 5: 2}),
        ("case,date / 1,2021-03-16 / 5,NA", {1: 0}),
        ("node,date / 1,2021-03-16 / 5,NA / 6,unknown", {1: 0, 5: None}),
        ('"node" "time" / "1" 4 0.5 / "2" 6 NA', {4: 0.5, 6: None}),
        (
            "node,date,time / 1,2021-03-16,06:00 / 2,NA,NA / 3,2021-03-17,6 pm",
            {1: 0, 2: None, 3: 1.5},
        ),
        (
            "id,onset_date,onset_time,meal_time / 1,4/18/40,23:00,19:00 / 2,4/19/40,5:00,19:30",
            {1: 0, 2: 0.25},
        ),
        ("node,year,month,day / 1,2020,12,31 / 2,2021,1,2", {1: 0, 2: 2}),
        ("node,week / 1,202152 / 9,202202", {1: 0, 9: 2}),
        ("node,time / 1,2020-W52 / 9,2021-W1", {1: 0, 9: 2}),
        ("node,year_week / 1,2021-52 / 9,2022-02", {1: 0, 9: 2}),
        ("node,year,week,cases / 1,2021,52,1 / 9,2021,52,0 / 9,2022,2,4", {1: 0, 9: 2}),
        ("node,month / 1,2021-12 / 9,2022-01", {1: 0, 9: 31}),
        ("node,time / 1,202110 / 9,202112", {1: 202110, 9: 202112}),
        ("node,time / 1,-3 / 2,-1 / 3,99 / 4,60", {1: -3, 2: -1, 3: 99, 4: 60}),
        ("node,day,cases / 4,1,0 / 4,3,1 / 6,1,2 / 8,1,0 / 8,3,0", {4: 3, 6: 1, 8: None}),
        ("node,day,confirmed / 4,1,0 / 4,3,5 / 6,1,2 / 8,1,NA", {4: 3, 6: 1}),
        ("node,day1,day2,day3 / 4,0,0,1 / 6,2,0,0 / 8,0,0,0", {4: 3, 6: 1, 8: None}),
        ('node,day,cases / 4,1,0 / 4,3,"1,200"', {4: 3}),
        ("id,sex,date / 1,f,2021-03-16 / 5,m,NA", {1: 0}),
        ("id,date_of_infection / 1,2021-03-16 / 5,", {1: 0}),
        ("sensor,sample_time / 1,3 / 5,", {1: 3, 5: None}),
        ("node,time / 1,2020.25 / 5,2021.50", {1: 2020.25, 5: 2021.5}),
        ("node,time / 1,13 Mar 2020 9:00 UTC+03:00 / 5,13 Mar 2020 12:00Z", {1: 0, 5: 0.25}),
        ("id,dt_onset,dt_report / 1,2015-05-11,2015-05-19 / 5,2015-05-18,NA", {1: 0, 5: 7}),
        ("id,onset / 1,01MAR2021:00:00:00 / 5,04MAR2021:12:00:00", {1: 0, 5: 3.5}),
        ("node,time,status / 1,3,1 / 5,,0", {1: 3, 5: None}),
        ("node,time / 1,15/12/20 / 5,15/01/21", {1: 0, 5: 31}),
        ("node,time / 1,13/03/20 / 5,15/03/20", {1: 0, 5: 2}),
        ("node,MMWR Year,MMWR Week / 1,2025,53 / 5,2026,1 / 6,2027,1", {1: 0, 5: 1, 6: 53}),
        ("node,year,month,cases / 1,2020,12,1 / 5,2021,1,2", {1: 0, 5: 31}),
        ("district,W1,W2,Total / 4,0,2,2 / 6,1,1,2", {4: 2, 6: 1}),
        ("node,day1,day10,day2 / 4,0,1,0 / 6,0,1,1", {4: 10, 6: 2}),
        ("date,4,6,Total / 2021-03-01,0,2,2 / 2021-03-03,1,0,1 / Total,1,2,3", {4: 2, 6: 0}),
        ("node,day,cases / 4,1,-1 / 6,1,2", {6: 1}),
        ("node,1,2,3 / 4,0,0,1 / 6,2,0,0", {4: 3, 6: 1}),
        ("date,4,6,8 / 2021-03-01,0,2,0 / 2021-03-03,1,0,0", {4: 2, 6: 0, 8: None}),
    ],
)
def test_the_times_of_a_table(table, text, times):
    assert times_of(read_arrivals(table(text), PATH)) == times


@pytest.mark.parametrize(
    "text",
    [
        "Province/State,Country/Region,Lat,Long,1/22/20,1/23/20,1/24/20 / "
        ",Bo,7.9,-11,0,1,1 / East,Kono,8,-11,0,0,0 / West,Kono,8,-11,0,0,2 / ,Kenema,7,-11,0,0,0",
        '"","area","X1.24.20","X1.23.20" / "1","Bo",1,1 / "2","Kono",2,0 / "3","Kenema",0,0',
        "date,state,fips,cases,deaths / 2020-01-23,Bo,1,1,0 / 2020-01-24,Bo,1,3,0 / "
        "2020-01-24,Kono,2,1,0 / 2020-01-24,Kenema,3,0,0",
        "Date;Bo;Kono;Kenema / 23.01.2020;1;0;0 / 24.01.2020;0;2;0",
    ],
)
def test_a_place_is_reached_at_its_first_count(table, text):
    arrivals = read_arrivals(table(text), TOWNS)
    assert times_of(arrivals) == {"Bo": 0, "Kono": 1, "Kenema": None}
    assert arrivals.epoch == datetime(2020, 1, 23)


def test_a_line_list_of_people_on_a_graph_of_places(table):
    text = "case_id,district,onset / k1,Bo,9 / k2,Port Loko,4 / k3,Bo,2 / k4,Kono,"
    assert times_of(read_arrivals(table(text), TOWNS)) == {"Bo": 2, "Port Loko": 4}
    assert read_snapshot(table(text), TOWNS, state_column="none").infected == [
        "Bo",
        "Port Loko",
        "Kono",
    ]


@pytest.mark.parametrize(
    ("text", "option", "value", "times"),
    [
        ("node,time / 1,2 / 3,0 / 9,-1", "missing", "-1", {1: 2, 3: 0, 9: None}),
        ("node,time / 1,2 / 3,0 / 9,-1", "missing", "none", {1: 2, 3: 0, 9: -1}),
        ("node,time / 1,2.5 / 3,9999.0 / 9,9999.0", "missing", 9999, {1: 2.5, 3: None, 9: None}),
        ("node,time / 1,2021-03-01 / 9,1900-01-01", "missing", "1900-01-01", {1: 0, 9: None}),
        ("node,time / 1,never / 9,4", "missing", "never", {1: None, 9: 4}),
        ("node,time / 1,202152 / 9,202202", "time_format", "year-week", {1: 0, 9: 2}),
        ("node,time / 1,202152 / 9,202202", "time_format", "numbers", {1: 202152, 9: 202202}),
        ("node,time / 1,20210228 / 9,20210301", "time_format", "ymd", {1: 0, 9: 1}),
        ("node,time / 1,2021-12 / 9,2022-01", "time_format", "year-month", {1: 0, 9: 31}),
        ("node,time / 1,03/04/2020 / 9,03/05/2020", "time_format", "mdy", {1: 0, 9: 1}),
        ("node,time / 1,03/04/2020 / 9,03/05/2020", "time_format", "dmy", {1: 0, 9: 30}),
        ("node,date,time / 1,2021-03-16,9:00 / 2,2021-03-17,", "time_column", "date", {1: 0, 2: 1}),
        ("id,test_day,report_day / 1,3,4 / 2,5,9", "time_column", "test_day", {1: 3, 2: 5}),
        ("node,week / 1,52 / 9,2", "time_format", "numbers", {1: 52, 9: 2}),
        ("sensor,1,2 / 4,3,5 / 6,2,7", "time_column", "2", {4: 5, 6: 7}),
        ("id,days,onset / 1,30,4 / 2,5,9", "time_column", 3, {1: 4, 2: 9}),
        ("node,day,flu / 4,1,0 / 4,3,1 / 6,1,2", "count_column", "flu", {4: 3, 6: 1}),
        ("node,time / 1,21/03/01 / 9,21/03/04", "time_format", "ymd", {1: 0, 9: 3}),
        ("node,year,week / 1,2014,53 / 9,2015,2", "time_format", "mmwr-week", {1: 0, 9: 2}),
        ("node,wk51,wk52,wk1 / 4,0,1,1 / 6,0,0,1", "time_format", "numbers", {4: 1, 6: 1}),
        ("node,time,status / 1,3,1 / 5,30,0", "state_column", "status", {1: 3}),
        ("node,time,event / 1,3,1 / 5,30,0", "state_column", "event", {1: 3}),
        ("case,outbreak,onset / 1,Yes,3 / 5,No,4", "cascade_column", "none", {1: 3, 5: 4}),
        ("node,time / 1,2 / 9,Inf", "missing", "Inf", {1: 2, 9: None}),
        ("id,test_day,flu / 4,1,no / 6,2,yes", "state_column", "flu", {6: 2}),
    ],
)
def test_unclear_arrivals_name_the_option_that_settles_them(table, text, option, value, times):
    with pytest.raises(InputError, match=option.replace("_", "-")):
        read_arrivals(table(text), PATH)
    assert times_of(read_arrivals(table(text), PATH, **{option: value})) == times


@pytest.mark.parametrize("codes", ["-99,999", " 999, -99,none", [-99, 999.0]])
def test_several_codes_may_mean_never(table, codes):
    path = table("node,time / 1,2 / 8,-99 / 9,999.0")
    assert times_of(read_arrivals(path, PATH, missing=codes)) == {1: 2, 8: None, 9: None}


def test_the_advice_on_a_code_keeps_those_given(table):
    with pytest.raises(InputError, match="give --missing 999,-1, or else --missing 999,none"):
        read_arrivals(table("node;time / 1;2,5 / 8;-1,0 / 9;999"), PATH, missing=999)


def test_a_code_for_no_infector_spares_the_time_0(table):
    graph = read_graph(table("id,infector / 1,0 / 2,1"), missing="node=0")
    arrivals = read_arrivals(table("node,time / 1,0 / 2,3"), graph, missing="node=0")
    assert (list(graph.labels), times_of(arrivals)) == ([1, 2], {1: 0, 2: 3})


def test_a_year_of_weeks_that_starts_in_summer_needs_its_years(table):
    rows = [f"4,{week % 52 + 1},1" for week in range(26, 78)]
    with pytest.raises(InputError, match="add the year"):
        read_arrivals(table(" / ".join(["node,week,cases", *rows])), PATH)


def test_an_onset_that_is_no_date_is_blamed(table):
    with pytest.raises(InputError, match="line 2: the time '30-Dec'"):
        read_arrivals(table("id,onset / 3,30-Dec"), PATH)


def test_an_option_of_arrivals_is_refused_for_a_snapshot(table):
    with pytest.raises(InputError, match="--time-unit does not apply to --infected"):
        read_snapshot(table("5"), PATH, time_unit="days")


def test_a_bad_count_is_not_passed_over(table):
    with pytest.raises(InputError, match="line 2: the count 'few' is not a number"):
        read_arrivals(table("node,day,cases / 4,1,few / 4,3,1"), PATH)


def test_a_slip_in_the_first_line_is_no_header(table):
    with pytest.raises(InputError, match=r"line 1: .*did you mean 'River'"):
        read_snapshot(table("Rivr / 10"), nx.path_graph(["10", "11", "River"]))


def test_any_column_can_be_named(table):
    rows = "x,3,0.5,,7 / x,4,2,3,7 / y,4,1,5,7"
    by_name = {"node": "wer", "time": "wann", "from": "von", "cascade": "Lauf"}
    by_number = {"node": 2, "time": 3, "from": 4, "cascade": 1}
    for text, names in ("Lauf,wer,wann,von,node / " + rows, by_name), (rows, by_number):
        columns = {f"{role}_column": name for role, name in names.items()}
        arrivals = read_arrivals(table(text), PATH, **columns)
        assert (arrivals.sensors, arrivals.times.tolist()) == ([3, 4, 4], [0.5, 2, 1])
        assert (arrivals.senders, arrivals.cascades) == ([None, 3, 5], ["x", "x", "y"])
    for name in "where", 0, 3:
        with pytest.raises(InputError, match=f"named '{name}': the header is 'node, time'"):
            read_arrivals(table("node,time / 1,2"), PATH, node_column=name)


def test_absent_nodes_are_all_counted(table):
    path = table("node,time,from / 1,0, / 200,1,1 / 3,2,200 / 300,3,3 / 200,4, / ,5,")
    with pytest.raises(InputError, match=r"line 3: .*'200'.* 3 of the 5 .*--skip-unknown"):
        read_arrivals(path, PATH)
    arrivals = read_arrivals(path, PATH, skip_unknown=True)
    assert (arrivals.sensors, arrivals.lines) == ([1, 3], [2, 4])
    assert arrivals.left_aside == [
        "2 nodes that the graph lacks",
        "1 row with no node",
        "1 sender that the graph lacks",
    ]
    with pytest.raises(InputError, match="No label in 'node' is in the graph"):
        read_arrivals(path, TOWNS, skip_unknown=True)


def test_every_option_is_a_keyword_of_its_reader(table):
    for name, read in ("infected", read_snapshot), ("arrivals", read_arrivals):
        defaults = {option.name: option.default for option in OBSERVATION_OPTIONS[name]}
        path = table("node,time / 1,2")
        assert repr(read(path, PATH, missing=None, **defaults)) == repr(read(path, PATH))


def test_tables_past_the_limits_are_refused(save, monkeypatch):
    with pytest.raises(InputError, match="more lines than the limit of 5,000,000"):
        read_snapshot(save(gzip.compress(b"1\n" * 5_000_001)), PATH)
    with pytest.raises(InputError, match="more columns than the limit of 16,384"):
        read_arrivals(save("1," * 20_000), PATH)
    with pytest.raises(InputError, match="line 2: a cell is longer than the limit of 16 MiB"):
        read_arrivals(save("1,1\n2," + "1" * (2**24 + 1)), PATH)
    monkeypatch.setattr(splitting, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="more cells than the limit of 10"):
        read_arrivals(save("1,2\n" * 6), PATH)


def test_a_sparse_workbook_is_refused_before_it_is_loaded(tmp_path):
    from openpyxl import Workbook
    from openpyxl.styles import Font

    book, path = Workbook(), tmp_path / "sparse.xlsx"
    book.active["A1"] = 1
    book.active["CA1048576"].font = Font(bold=True)
    book.save(path)
    assert read_snapshot(path, PATH).infected == [1]
    book.active["CA1048576"] = 2
    book.save(path)
    with pytest.raises(InputError, match="spans 1,048,576 rows and 79 columns"):
        read_snapshot(path, PATH)


def test_a_sparse_opendocument_sheet_is_refused_too(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    gap = '<table:table-row table:number-rows-repeated="999999"><table:table-cell/>'
    last = f'<table:table-row><table:table-cell table:number-columns-repeated="78"/>{cell}'
    with zipfile.ZipFile(path := tmp_path / "sparse.ods", "w") as archive:
        rows = f"{gap}</table:table-row>{last}</table:table-row>"
        archive.writestr("content.xml", f"<table:table>{rows}</table:table>")
    with pytest.raises(InputError, match="spans 1,000,000 rows and 79 columns"):
        read_snapshot(path, PATH)
