"""`python -m tests.benchmarks.quality [FOLDER]`: the figures of docs/results.md."""

import csv
import gzip
from collections import defaultdict
from pathlib import Path

import click
import numpy as np

from hedgerow import Stream
from tests.benchmarks import quality_games as games
from tests.benchmarks.quality_games import STREAMS, play_bandit, play_late, regret, rmse, uniform_regret
from tests.benchmarks.quality_peers import PEERS, combine
from tests.benchmarks.report import PAGE, Table, figure, place

RESULTS = PAGE.with_name("results.md")
BANDITS = ("tsallis-inf", "exp3")
LONG = 20_000


def read_peers(folder):
    """Figures by mode, data set and peer."""
    peers = defaultdict(lambda: defaultdict(dict))
    with (folder / "peers.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            peers[row["mode"]][row["data"]][row["peer"]] = float(row["figure"])
    return peers


def load(path):
    return np.genfromtxt(path, delimiter=",", skip_header=1, ndmin=2)


def summary(learner, *arrays):
    stream = Stream(learner)
    stream.run(*arrays)
    return stream.summary()


def best_peer(figures):
    return min((peer for peer in figures if peer != "uniform"), key=figures.get)


def excess(value, figures):
    best = figures[best_peer(figures)]
    return (value - best) / (figures["uniform"] - best)


def on_losses(folder, peers):
    rows, excesses = [], defaultdict(list)
    for name, figures in peers.items():
        losses, best = load(folder / f"{name}.losses.csv"), best_peer(figures)
        auto, hedge = summary("auto", losses), summary("hedge", losses)
        for who, value in {"`auto`": auto.regret, "`hedge`": hedge.regret, **figures}.items():
            excesses[who].append(excess(value, figures))
        scores = [auto.regret, f"{figure(figures[best])} ({best})", f"{excesses['`auto`'][-1]:.3f}"]
        rows.append([f"`{name}`", *scores, auto.instability, hedge.instability])
    header = ["Data", "`auto`'s regret", "Best peer's", "Excess", "`auto`'s instability", "`hedge`'s"]
    yield Table("losses", header, rows)
    means = sorted((np.mean(values), who, len(values)) for who, values in excesses.items())
    yield Table("excess", ["Learner", "Mean excess", "Sets"], [[who, f"{mean:.3f}", n] for mean, who, n in means])


def on_forecasts(folder, peers):
    rows, ratios = [], []
    for name, figures in peers.items():
        table, best = load(folder / f"{name}.forecasts.csv"), best_peer(figures)
        auto, hedge = (summary(learner, table[:, :-1], table[:, -1]).rmse for learner in ("auto", "hedge"))
        ratios.append(auto / figures[best])
        rows.append([f"`{name}`", f"{auto:.5g}", f"{figures[best]:.5g} ({best})", f"{ratios[-1]:.3f}", f"{hedge:.5g}"])
    rows.append(["Mean", "", "", f"{np.mean(ratios):.3f}", ""])
    yield Table("forecasts", ["Data", "`auto`'s RMSE", "Best peer's", "Ratio", "`hedge`'s RMSE"], rows)


def read_late(path):
    """By series, its streams: the forecasts, how many outcomes were known when each was issued, and the outcomes."""
    aliases, streams = {"cutoff": "issued", "ds": "time", "y": "outcome"}, defaultdict(list)
    with gzip.open(path, "rt", newline="") as file:
        for cells in csv.DictReader(file):
            row = {aliases.get(name, name): cell for name, cell in cells.items()}
            key = row.pop("unique_id", None), row.pop("horizon", None)
            streams[key].append([row.pop("time"), row.pop("issued"), row.pop("outcome"), *row.values()])
    series = defaultdict(list)
    for (name, _), rows in streams.items():
        time, issued, *numbers = np.array(sorted(rows)).T
        outcomes, *forecasts = np.array(numbers, float)
        series[name].append((np.column_stack(forecasts), time.searchsorted(issued, side="right"), outcomes))
    return series.values()


def over_the_mean(series, learner):
    """RMSE over the plain mean's: the geometric mean over series."""
    ratios = []
    for streams in series:
        errors = np.concatenate([play_late(learner, *stream) for stream in streams])
        plain = np.concatenate([forecasts.mean(axis=1) - outcomes for forecasts, _, outcomes in streams])
        ratios.append(rmse(errors) / rmse(plain))
    return geometric_mean(ratios)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def on_late_outcomes(folder):
    peers, rows = defaultdict(dict), []
    with (folder / "peers.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            peers[row["data"]][row["peer"]] = float(row["ratio"])
    for name, figures in peers.items():
        series, others = read_late(folder / f"{name}.csv.gz"), [peer for peer in figures if peer != "mean"]
        ratios = [over_the_mean(series, learner) for learner in ("auto", "hedge")] + [figures[peer] for peer in others]
        rows.append([f"`{name}`", *(f"{ratio:.3f}" for ratio in ratios)])
    yield Table("late", ["Data", "`auto`", "`hedge`", *others], rows)


def over_the_peers(errors):
    """The RMSE of `auto` over each peer's."""
    ours = summary("auto", errors, np.zeros(len(errors))).rmse
    return [ours / rmse(combine(peer, errors)) for peer in PEERS.values()]


def on_bursts(seeds):
    rows = []
    for generate in games.BURSTS:
        ratios = np.array([over_the_peers(generate(np.random.default_rng([2, seed]), LONG)) for seed in range(seeds)])
        cells = [f"{geometric_mean(each):.3f} ({each.min():.2f} to {each.max():.2f})" for each in ratios.T]
        rows.append([generate.__doc__.rstrip("."), *cells])
    yield Table("bursts", ["In a burst", *(f"Over {peer}'s" for peer in PEERS)], rows)


def on_equal_actions(seeds):
    rows = []
    for name, draw in games.NOISES.items():
        tables, row = [draw(np.random.default_rng([3, seed]), (LONG, 4)) for seed in range(seeds)], [name]
        for learner in ("auto", "hedge"):
            moved = np.array([Stream(learner).run(losses).instability for losses in tables])
            for rate in moved[:, -1] / LONG, (moved[:, -1] - moved[:, LONG // 2 - 1]) / (LONG / 2):
                row.append(f"{rate.mean():.4f} ({rate.max():.4f})")
        rows.append(row)
    header = [f"`{learner}`, {part}" for learner in ("auto", "hedge") for part in ("all rounds", "second half")]
    yield Table("equal", ["Noise", *header], rows)


def behind_uniform(learner, table, outcomes=None):
    """In standard errors."""
    uniform = table.mean(axis=1) if outcomes is None else (table.mean(axis=1) - outcomes) ** 2
    return games.standard_score(Stream(learner).run(table, outcomes).loss - uniform)


def on_noise(prices, seeds):
    sets = {f"`{path.name.split('.')[0]}`": [(1 - (table := load(path))[1:] / table[:-1],)] for path in prices}
    randoms = [np.random.default_rng([4, seed]) for seed in range(seeds)]
    sets["Generated returns"] = [(games.returns(random),) for random in randoms]
    sets["Six equally good forecasters"] = [(each.normal(size=(5000, 6)), each.normal(size=5000)) for each in randoms]
    rows = [
        [name, *(f"{np.mean([behind_uniform(learner, *run) for run in runs]):.2f}" for learner in ("auto", "hedge"))]
        for name, runs in sets.items()
    ]
    yield Table("noise", ["Data", "`auto`", "`hedge`"], rows)


def on_prices(paths):
    learners, rows = ("fixed", "auto", "hedge"), []
    for path in paths:
        prices, row = load(path), [f"`{path.name.split('.')[0]}`"]
        for stream in map(Stream, learners):
            for relatives in prices[1:] / prices[:-1]:
                stream.send(relatives=relatives)
            row.append(f"{stream.summary().wealth:.2f} ({stream.summary().turnover / (len(prices) - 1):.1%})")
        rows.append(row)
    yield Table("prices", ["Data", "Even rebalancing", "`auto`", "`hedge`"], rows)


def on_bandit_feedback(folder, peers, seeds):
    rows, others = [], sorted({peer for figures in peers.values() for peer in figures})
    for name, figures in peers.items():
        losses, row = load(folder / f"{name}.losses.csv"), [f"`{name}`"]
        for learner in BANDITS:
            regrets = [regret(play_bandit(learner, losses, seed), losses) for seed in range(seeds)]
            row.append(f"{figure(np.mean(regrets))} ± {np.std(regrets, ddof=1) / np.sqrt(seeds):.2g}")
        rows.append([*row, *(figures.get(peer, "") for peer in others)])
    yield Table("bandit", ["Data", *(f"`{learner}`" for learner in BANDITS), *others], rows)


def on_generated_streams(seeds):
    learners, rows = ("auto", "hedge", "hedge:share=0.01", "ftl"), []
    for generate in STREAMS:
        tables = [generate(np.random.default_rng([1, seed])) for seed in range(seeds)]
        row = [generate.__doc__.rstrip("."), np.mean([uniform_regret(losses) for losses in tables])]
        for learner in learners:
            summaries = [summary(learner, losses) for losses in tables]
            means = np.mean([(each.regret, each.instability) for each in summaries], axis=0)
            row.append("{} ({})".format(*map(figure, means)))
        for learner in BANDITS:
            row.append(np.mean([regret(play_bandit(learner, x, seed), x) for seed, x in enumerate(tables)]))
        rows.append(row)
    yield Table("generated", ["Stream", "Uniform", *(f"`{learner}`" for learner in learners + BANDITS)], rows)


def tables(folder, seeds):
    if folder:
        peers = read_peers(folder)
        yield from on_losses(folder, peers["losses"])
        if peers["forecasts"]:
            yield from on_forecasts(folder, peers["forecasts"])
        yield from on_bandit_feedback(folder, peers["bandit"], seeds)
        if (folder / "late").is_dir():
            yield from on_late_outcomes(folder / "late")
        yield from on_prices(sorted(folder.glob("prices/*.csv.gz")))
    yield from on_generated_streams(seeds)
    yield from on_bursts(seeds)
    yield from on_equal_actions(seeds)
    yield from on_noise(sorted(folder.glob("prices/*.csv.gz")) if folder else [], seeds)


@click.command()
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seeds", default=20, type=click.IntRange(2), help="Runs of each random game.")
@click.option("--write", is_flag=True, help="Also replace the tables of docs/results.md.")
def main(folder, seeds, write):
    """Score the learners on FOLDER's data against its peers.csv, and on generated streams."""
    for table in tables(folder, seeds):
        if table.rows:
            click.echo(f"{table}\n")
            if write:
                RESULTS.write_text(place(RESULTS.read_text(), table.name, str(table)))


if __name__ == "__main__":
    main()
