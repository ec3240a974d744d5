"""Processor time and peak memory of each command, start-up included, on a usual input and on one ten times as large.

    python -m benchmarks.commands [SECTION...]

Each row has a baseline from the same run: simpler work on the same input. Memory is summed over processes.
The sections are in `main`. One more, `earlier`, has as its baseline the command at the path in $EARLIER.
After installing, or changing a kernel, run it twice: the first run includes compiling.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from datetime import timedelta
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import psutil

from inspector.reviews.store import Reviewed, ReviewStore
from inspector_drivers.simulator import Scene, Simulator
from tests.support import periods, rolls
from tests.support.media import cloth, overwrite, write_images
from tests.support.parts import good_parts
from tests.support.service import COMMAND, Line
from tests.support.targets import Camera

SIZES = [(640, 480), (2048, 1500)]
READ = "import cv2, glob\nfor path in glob.glob('{}'): cv2.imread(path, -1)"


def tree(process):
    return [process, *process.children(recursive=True)]


def cost(command, program=COMMAND):
    """Seconds and megabytes. `command` is the arguments of `program`, or with an import first, a Python script."""
    arguments = [sys.executable, "-c", command] if command.startswith("import") else [program, *command.split()]
    before, peak = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), 0
    with Path("log").open("w") as log, psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=log) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in tree(process)))
            time.sleep(0.05)
    assert process.returncode in (0, 1) and "Traceback" not in Path("log").read_text(), Path("log").read_text()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, peak / 1e6


def show(name, costs, baseline, baseline_costs):
    cells = ["; ".join(f"{seconds:.2f} ({mb:.0f})" for seconds, mb in each) for each in (costs, baseline_costs)]
    print(f"| {name} | {cells[0]} | {baseline} | {cells[1]} |", flush=True)


def costs(command, inputs=(0, 1), program=COMMAND):
    """`@` stands for the input's number: 0 is the usual one, and 1 the large one."""
    return [cost(command.replace("@", str(number)), program) for number in inputs]


def webs(name="good", **scene):
    for number, size in enumerate(SIZES):
        if not Path(f"{name}{number}").exists():
            write_images(Path(f"{name}{number}"), cloth(20, *size, defects=0, **scene), "pgm")


def plain_models():
    webs()
    if not Path("plain1").exists():
        costs("train good@ -o plain@ --detector texture")


def marked(folder, count, seed):
    """Frames with defects, and their classes and boxes as YOLO files."""
    simulator = Simulator(Scene(defects=1, seed=seed))
    numbers = [number for number in range(2 * count + 5) if simulator.truth(number)][:count]
    write_images(Path(folder), [simulator.frame(number).pixels for number in numbers], "pgm")
    for index, number in enumerate(numbers):
        boxes = [(int(s.defect.kind == "hole"), s.x, s.y, s.width, s.height) for s in simulator.truth(number)]
        rows = [f"{c} {(x + w / 2) / 640} {(y + h / 2) / 480} {w / 640} {h / 480}\n" for c, x, y, w, h in boxes]
        Path(folder, f"f{index}.txt").write_text("".join(rows))


def dismissed(folder, count, each=1):
    """Frames with spots, and their boxes as false alarms."""
    simulator = Simulator(Scene(defects=each, seed=6, kinds=["spot"], frames=count))
    write_images(Path(folder), [frame.pixels for frame in simulator], "pgm")
    images = [{"id": n, "file_name": f"f{n}.pgm"} for n in range(count)]
    boxes = [(n, (s.x, s.y, s.width, s.height)) for n in range(count) for s in simulator.truth(n)]
    marks = [{"image_id": n, "category_id": 1, "bbox": box} for n, box in boxes]
    coco = {"images": images, "annotations": marks, "categories": [{"id": 1, "name": "false alarm"}]}
    Path(folder, "annotations.json").write_text(json.dumps(coco))


def starting():
    plain_models()
    show("`--help`", [cost("--help")], "`import typer`", [cost("import typer")])
    reading = costs(READ.format("good@/f0.pgm"))
    show("`inspect`, one image", costs("inspect good@/f0.pgm -m plain@"), "reading it", reading)
    for number, size in enumerate(SIZES):
        cv2.imwrite(f"target{number}.pgm", Camera(size, 200).photograph((0, 0, 2), square_mm=10).pixels)
    show("`calibrate`", costs("calibrate target@.pgm -o lens.json"), "reading it", reading)
    show("`calibrate --target`", [cost("calibrate --target target.pdf")], "reading an image", reading[:1])


def training():
    webs()
    webs("print", print="figured", stretch=0.02, skew=1)
    told = costs("train good@ -o plain@ --detector texture")
    show("`train --detector texture`", told, "reading them", costs(READ.format("good@/*")))
    show("`train`, choosing", costs("train good@ -o chosen"), "the same, told", told)
    show("`train --report`", costs("train good@ -o chosen --report report.html"), "the same, told", told)
    show("`train`, a print", costs("train print@ -o printed@"), "plain cloth", told)
    plain = costs("inspect good@/f0.pgm -m plain@")
    show("`inspect`, one image of a print", costs("inspect print@/f0.pgm -m printed@"), "plain cloth", plain)


def teaching():
    plain_models()
    marked("new", 1, 9)
    for number, (taught, tested) in enumerate([(10, 20), (500, 200)]):
        marked(f"taught{number}", taught, 3)
        marked(f"set{number}/test/defect", tested, 4)
        write_images(Path(f"set{number}/test/good"), cloth(tested, 640, 480, defects=0, seed=5), "pgm")
        shutil.copytree("good0", f"set{number}/train/good")
    taught, plain = costs("train plain0 --defects taught@ -o model@ --force"), costs("inspect taught@ -m plain0")
    show("`train --defects`, 10; 500", taught, "`inspect` of them", plain)
    show("one more, on those models", costs("train model@ --defects new -o more --force"), "`inspect` of all", plain)
    one = costs("inspect new -m plain0", [0])
    show("`inspect`, one image, those models", costs("inspect new -m model@"), "untaught", one)
    scored = costs("evaluate set@ -m plain0")
    show("`evaluate -m -m`, 40; 400 images", costs("evaluate set@ -m plain0 -m model0"), "one `-m`", scored)
    show("`evaluate --teach 10`", costs("evaluate set@ --teach 10"), "one `-m`", scored)
    learnt = costs("learn set@/test/defect -o classes")
    show("`learn` from marks, 20; 200", learnt, "reading them", costs(READ.format("set@/test/defect/*.pgm")))


def dismissing():
    plain_models()
    for number, count in enumerate((10, 500)):
        dismissed(f"dismissed{number}", count)
    taught, plain = costs("train plain0 dismissed@ -o lenient@ --force"), costs("inspect dismissed@ -m plain0")
    show("`train`, 10; 500 dismissals", taught, "`inspect` of them", plain)
    show("`inspect` of them, those models", costs("inspect dismissed@ -m lenient@"), "untaught", plain)
    dismissed("crowded", 50, each=8)
    crowded, plain = cost("train plain0 crowded -o lenient --force"), cost("inspect crowded -m plain0")
    show("`train`, 400 dismissals in 50 frames", [crowded], "`inspect` of them", [plain])


def parts():
    for number, (width, height) in enumerate(SIZES):
        write_images(Path(f"parts{number}"), good_parts("label", 20, width=width, height=height), "pgm")
    trained = costs("train parts@ -o part@")
    show("`train`, parts", trained, "`inspect` of them", costs("inspect parts@ -m part@"))
    reading = costs(READ.format("parts@/f0.pgm"))
    show("`inspect`, one part", costs("inspect parts@/f0.pgm -m part@"), "reading it", reading)


def api():
    plain_models()
    start = "import inspector\n"
    show("`import inspector`", [cost(start)], "`import sys`", [cost("import sys")])
    command = costs("inspect good@ -m plain@")
    for name, call in {
        "`load_model`, and `inspect_image` 20 times": "model = inspector.load_model('plain@')\n"
        "for n in range(20): inspector.inspect_image(f'good@/f{n}.pgm', model)",
        "`inspect()`": "list(inspector.inspect('good@', 'plain@'))",
        "`messages()`": "list(inspector.messages('good@', 'plain@'))",
    }.items():
        show(name, costs(start + call), "the command", command)
    trained = costs(start + "inspector.train('good@').save('api')")
    show("`train()`", trained, "the command", costs("train good@ -o api"))


def write_state(state, count):
    """`count` rolls of about 200 events, and as many reviews with their frames."""
    periods.write(state, *periods.web_rolls(count, rolls.NOON, defects=100, reviewed=0))
    store, pixels = ReviewStore(state), cloth(1, *SIZES[0])[0]
    crop = cv2.imencode(".png", pixels[:64, :64])[1].tobytes()
    for number in range(count):
        defect = rolls.defect(f"{number}-d0", frame=number, label="hole")
        decision = "dismissed" if number % 2 else "confirmed"
        store.put(Reviewed(time=rolls.NOON, decision=decision, camera="cam0", article="a", defect=defect, crop=crop))
        np.save(store.frame_path(defect), pixels)


def journal():
    for number, count in enumerate((100, 1000)):
        write_state(Path(f"state{number}"), count)
    copying = costs("import shutil; shutil.copytree('state@', 'copy@')")
    query = "sqlite3.connect('state@/journal.sqlite').execute('SELECT body FROM events')"
    parsing = costs(f"import json, sqlite3\nfor body, in {query}: json.loads(body)")
    show("`backup`, 100; 1,000 rolls and reviews", costs("backup --state state@ -o backup@"), "copying", copying)
    show("`restore`", costs("restore backup@ --state restored@"), "copying", copying)
    encoding = "import cv2, glob, numpy\nfor path in glob.glob('state@/**/*.npy', recursive=True): "
    encoding += "cv2.imencode('.png', numpy.load(path))"
    show("`export`", costs("export --state state@ -o export@"), "the frames to PNG", costs(encoding))
    period = f"--since {rolls.NOON.isoformat()} --until {(rolls.NOON + timedelta(days=90)).isoformat()}"
    for name, command in {
        "`report --since`": f"report --state state@ {period} -o period.html",
        "`report --pass`": "report R-5 --pass 1 --state state@ -o pass.html",
        "`salvage`, whole": "salvage --state copy@",
    }.items():
        show(name, costs(command), "parsing each event", parsing)
    plain_models()
    run = "run sim://?frames=1 -m plain0 --feed ipc://feed --state "
    show("`run`, one frame, on that journal", costs(run + "state@"), "on a new one", [cost(run + "new-state")])
    for path in Path().glob("copy?/journal.sqlite"):
        overwrite(path, path.stat().st_size // 8192 * 4096, bytes(8 * 4096))
    show("`salvage`, damaged", costs("salvage --state copy@"), "parsing each event", parsing)


def service():
    """The service inspects one frame a second. A command's figures include what the service spends meanwhile."""
    plain_models()
    found = {}

    def spent():
        processes = tree(psutil.Process(line.process.pid))
        return np.sum([(sum(each.cpu_times()[:4]), each.memory_info().rss / 1e6) for each in processes], axis=0)

    for number, (width, height) in enumerate(SIZES):
        source = f"sim://?width={width}&height={height}"
        cost(f"train {source} --frames 10 -o other --detector texture")
        (folder := Path(f"line{number}").absolute()).mkdir()
        with Line(folder) as line:
            line.configure(f"articles.a.model = '../plain{number}'\ncameras.top = {{ source = '{source}', fps = 1 }}")
            line.expect("frame")
            found.setdefault("`run`, to the first verdict", []).append(spent())
            for action in "status", "deploy other", "rollback", "reload":
                before, (seconds, mb) = spent(), cost(f"control {action} --state {line.state}")
                found.setdefault(f"`control {action.split()[0]}`", []).append(
                    spent() + np.array([seconds - before[0], mb])
                )
            line.process.terminate()
            line.end()
    name, status = "`run`, to the first verdict", found.pop("`control status`")
    show(name, found.pop(name), "`inspect`, one image", costs("inspect good@/f0.pgm -m plain@"))
    for name, each in found.items():
        show(name, each, "`control status`", status)


def camera():
    viky = f"--cti {files('genicam') / 'viky.cti'}"
    checks = [cost(f"cameras --check 0 {viky} --seconds {seconds}") for seconds in (1, 10)]
    show("`cameras --check`, 1; 10 s", checks, "`cameras`", [cost(f"cameras {viky}")])


def earlier():
    webs()
    found = {}
    for name, program in {"here": COMMAND, "earlier": os.environ["EARLIER"]}.items():
        run = f"run sim://?frames=@@@@1 -m {name}0 --mm-per-pixel 0.5 --state {name}-state@ --feed ipc://feed"
        found[name] = {
            "`--help`": [cost("--help", program)],
            "`train`": costs(f"train good@ -o {name}@", program=program),
            "`inspect`, one image": costs(f"inspect good@/f0.pgm -m {name}@", program=program),
            "`run`, 1; 3,331 frames": [cost(run.replace("@@@@", n).replace("@", n), program) for n in ("0", "333")],
        }
    for name, each in found["here"].items():
        show(name, each, "the earlier version", found["earlier"][name])


def main():
    sections = [starting, training, teaching, dismissing, parts, api, journal, service, camera]
    print("| command | s (MB): usual; large | baseline | s (MB) |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for section in [globals()[name] for name in sys.argv[1:]] or sections:
            section()


if __name__ == "__main__":
    main()
