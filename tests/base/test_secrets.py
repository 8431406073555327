"""Secrets in a command line reach no recording, report or message, and all else stays as typed."""

import itertools
import json
import random
import resource
import shlex
import string
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import synthetic
from helpers.harness import label

KEY = "3f9a1c07be52d846a0c1e97b5d3f28a46c0e71bd"
# Each line has "@@" where the secret stands, and is recorded with "***" there.
SECRET_LINES = """\
mysql -uroot -p@@ shop
/usr/bin/mysqldump -qp@@ shop
sudo -u backup mariadb -p@@
sshpass -p @@ ssh -p 22 node
7z a -p@@ out.7z
docker login -u me -p @@ registry.example
redis-cli -a @@ ping
./export -u me -p@@
curl -su me:@@ https://example.org
curl -sSfLume:@@ https://example.org
./fetch -ku me:@@
smbclient -U me%@@ //host/share
curl -H 'Authorization: @@'
curl -H 'authorization: Bearer @@' -H 'X-Api-Key: @@'
git -c 'http.extraHeader=Proxy-Authorization: @@' fetch
curl -x me:@@@proxy:3128 'https://example.org/a?x=1&token=@@&y=2'
./serve --headers '{"Authorization": "@@", "Accept": "text/plain"}'
env DBPASS=@@ SSHPASS=@@ MYSQL_PWD=@@ MYSECRET=@@ apiKey=@@ ./load
docker run -eDBPASS=@@ --env=HF_TOKEN=@@ image
sbatch --export=ALL,DBPASS=@@,N=4 job.sh
mpiexec -genv HF_TOKEN @@ ./solver
wandb login --relogin @@
python3 -c 'login(user="me", token="@@")'
python3 train.py +db.password=@@ --wandb-key @@
java -Ddb.password=@@ -jar app.jar 'jdbc:x://host;user=me;pwd=@@;'
git clone https://@@@github.com/a/b
pip install --index-url=https://@@@example.org/simple git+https://@@@github.com/a/b@v1
python3 train.py --opts DB.PASSWORD @@ SOLVER.STEPS -1 wandb.key @@ AUTH.MODE password MODEL.NAME vit TOKEN @@
python3 train.py --config-file a.yaml WANDB.API_KEY @@ db.password @@ OUTPUT_DIR out
python3 -u fetch.py -u me:@@
java -jar app.jar jdbc:oracle:thin:scott/@@@db:1521/x -Durl=jdbc:oracle:oci:scott/@@@alias
./load --dsn scott/@@@db:1521/x scott/@@@//db/x 'jdbc:oracle:thin:scott/"@@"@db'
psql postgres://me:@@@db/shop -c "ALTER USER me PASSWORD '@@'"
""".splitlines()
ORDINARY_LINES = """\
./serve --max-tokens 512 -p 4 --tokenizer gpt2 --tokens-per-batch 40960 --eos_token_id 50256 --pad-token '<pad>'
./serve --key-column id --sort-key loss --key_dim 64 --bypass cache --use_auth_token True --no-auth model
./serve --token-file /run/token --key certs/server.pem --password-stdin --secret HF_TOKEN --author me
./eval Qwen/Qwen3-235B-A22B-Thinking-2507 CLIP-ViT-H-14-laion2B-s32B-b79K XLMRobertaForTokenClassification
./eval hf_model_2024_checkpoint_final run_20240101T120000Z_bs32_lr3e4 H3K27ac_GM12878_rep1 PongNoFrameskip-v4
./trim -a AGATCGGAAGAGCACACGTCTGAACTCCAGTCA --protein MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQ
cat /cache/snapshots/0e9e39f249a16976918f6564b8830bc894c89659/config.json data/Zk3pQ9xW7mLr2VtB8nYc4HsD
./train --run-id 8932f937-d72c-4106-c12f-20bd9faed9f6 --prompt 'What is the secret of good bread?'
./train --run lr3e4bs256wd01ep100seed42 bs32lr1e4wd0p01ep100 vitb16in21kft1kres384 r8_alpha16_dropout005
./train --run r8_alpha16lr3e4bs256ep10 LR1e4BS64Epoch30Seed7Fold3
./dock --smiles CN1CCN2c3ccccc3Cc4ccccc4C2C1 c1ccc2cc3ccccc3cc2c1
python -u train.py:main
python3.12 -W ignore -Bu package.train:run -p resnet50
git clone ssh://git@host/a/b 'https://example.org?to=me@example.org' 'https://$TOKEN@example.org'
curl --negotiate -u : https://example.org/@me
./sign --password-file db.password input server.key output owner/repository@v1 jdbc:oracle:thin:@db:1521/x
gcc -pthread -pedantic -pipe main.c
ffmpeg -i in.mp4 -pix_fmt yuv420p -preset slow -pass 2 out.mp4
mysql -u root -p shop -P 3306
ssh -p 2222 me@host
srun -u -p gpu2080ti python3 -u train.py -p resnet50
find / -name mysql -print
rsync -avu host:data .
sort --key 4,4g table
docker run -u 1000:1000 -p 8080:80 -v /etc/passwd:/etc/passwd:ro -e HF_TOKEN -e ALLOW_EMPTY_PASSWORD=1 image
docker pull image:v2024a@sha256:6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b
./deploy --token '$API_TOKEN' --password '${DB_PASSWORD}'
""".splitlines()


def recorded(jobmeter, *words, **options):
    return jobmeter.record("--name", "job", "true", *words, **options).summary["run"]["command"][1:]


def as_scripts(lines):
    """The words of a script that holds the lines, and of one within another."""
    script = " && ".join(lines)
    return ["sh", "-c", script, "ssh", "node", shlex.join(["bash", "-lc", script])]


def all_text(folder):
    return b"".join(bytes(path) + (path.read_bytes() if path.is_file() else b"") for path in folder.rglob("*"))


def test_secrets_are_masked_and_the_rest_of_the_line_stays(jobmeter):
    for line in SECRET_LINES:
        assert recorded(jobmeter, *shlex.split(line.replace("@@", "hunter"))) == shlex.split(line.replace("@@", "***"))


def test_ordinary_arguments_stay_as_typed(jobmeter):
    for words in *map(shlex.split, ORDINARY_LINES), as_scripts(ORDINARY_LINES):
        assert recorded(jobmeter, *words) == words


@given(st.text(string.ascii_letters + string.digits + "!#%+^_", min_size=4, max_size=16), st.permutations(SECRET_LINES))
def test_any_password_is_masked_in_any_script(jobmeter, ending, lines):
    words = as_scripts([line.replace("@@", f"pw{ending}") for line in lines])
    assert recorded(jobmeter, *words) == as_scripts([line.replace("@@", "***") for line in lines])


@pytest.mark.parametrize("value", ["SSWS hunter", 'Digest username="me", response="hunter"', "Key hunter:1, b=hunter"])
def test_a_header_is_masked_with_a_scheme_that_is_not_known(jobmeter, value):
    words = ["-H", f"Authorization: {value}", "url", *as_scripts([f"curl -H 'Authorization: {value}' url"])]
    masked = ["-H", "Authorization: ***", "url", *as_scripts(["curl -H 'Authorization: ***' url"])]
    assert recorded(jobmeter, *words) == masked


def test_a_random_word_keeps_seven_characters(jobmeter):
    assert recorded(jobmeter, "wandb", "login", KEY) == ["wandb", "login", "3f9a1c0***"]
    assert recorded(jobmeter, f"git checkout {KEY}; make") == ["git checkout 3f9a1c0***; make"]
    assert recorded(jobmeter, "--api-key", KEY) == ["--api-key", "***"]
    draw = random.Random(1)
    for letters in "abcdef", string.ascii_lowercase, string.ascii_letters, string.ascii_letters + "+/":
        keys = ["".join(draw.choices(letters + string.digits, k=40)) for _ in range(500)]
        assert len({f"{key[:7]}***" for key in keys} & set(recorded(jobmeter, *keys))) >= 495


def test_a_key_in_the_place_of_a_user(jobmeter):
    for line in "curl -u @@: https://example.org", "curl -sSu@@: --proxy-user=@@: https://@@:@example.org":
        typed, masked = line.replace("@@", "hunter"), line.replace("@@", "***")
        assert recorded(jobmeter, *typed.split(), *as_scripts([typed])) == [*masked.split(), *as_scripts([masked])]
    words = ["curl", "-u", "hunter:X", "https://hunter:x-oauth-basic@example.org"]
    assert recorded(jobmeter, *words) == ["curl", "-u", "***:***", "https://***:***@example.org"]
    assert recorded(jobmeter, "./fetch", "-u", "hunter22:", "-u", "host:") == ["./fetch", "-u", "***:", "-u", "host:"]


def test_the_names_of_a_sweep_stay(jobmeter):
    grid = itertools.product(["1e3", "3e4", "5e-5"], [8, 48, 256], ["0", "01", "0p05"], [3, 90, 100], [7, 42, 1337])
    names = [f"lr{lr}bs{size}wd{decay}ep{epochs}seed{seed}" for lr, size, decay, epochs, seed in grid]
    assert recorded(jobmeter, *names) == names


def test_values_of_secret_variables(jobmeter):
    env = {"DBPASS": "open sesame", "MY_API_TOKEN": "tulip\n", "MODEL": "rose", "TOKEN_FILE": "iris", "USE_AUTH": "1"}
    words = ["open sesame", "--to=tulip", "run 'open sesame' -xtulip", "tulips", "rose", "iris", "1"]
    assert recorded(jobmeter, *words, env=env) == ["***", "--to=***", "run '***' -x***", *words[3:]]
    assert recorded(jobmeter, "env", "DBPASS=hunter2", "./load", "hunter2") == ["env", "DBPASS=***", "./load", "***"]


def test_attach_knows_the_variables_of_the_job(jobmeter):
    command = ["sh", "-c", "echo; read line", "hunter"]
    with subprocess.Popen(command, env={"DBPASS": "hunter"}, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        jobmeter("attach", "--duration", "0.1", job.pid)
    assert jobmeter.report()["run"]["command"][-1] == "***" and b"hunter" not in all_text(jobmeter.folder)


def test_tags_and_names(jobmeter):
    tags = ["--tag", f"commit={KEY},run={KEY},dbpass=hunter,note=hunter2,lr=0.1"]
    run = jobmeter.record(*tags, "sh", "hunter2.sh", env={"API_KEY": "hunter2"}, status=None).summary["run"]
    assert run["tags"] == {"commit": KEY, "run": KEY, "dbpass": "***", "note": "***", "lr": "0.1"}
    assert b"hunter" not in all_text(jobmeter.folder)


def test_a_tag_is_masked_only_on_a_sign(jobmeter):
    plain = {"experiment": "8932f937-d72c-4106-c12f-20bd9faed9f6", "job": "Zk3pQ9xW7mLr2VtB8nYc4HsD"}
    secret = {"a": f"ghp_{KEY}", "b": f"https://{KEY}@host", "c": f"wandb login {KEY}", "api_key": KEY}
    tags = [f"--tag={key}={value}" for key, value in (plain | secret).items()]
    masked = {"a": "***", "b": "https://***@host", "c": "wandb login 3f9a1c0***", "api_key": "***"}
    assert jobmeter.record(*tags, "true").summary["run"]["tags"] == plain | masked


def test_tags_that_look_random_keep_their_runs_apart(jobmeter):
    values = "lr3e4bs256wd01ep100seed42", "lr3e4bs128wd05ep100seed43", KEY, KEY[:-1]
    for value in values:
        jobmeter("run", "--tag", f"cfg={value}", "true")
    for value in values:
        assert [run["tags"] for run in jobmeter.report("--tag", f"cfg={value}")["runs"]] == [{"cfg": value}]
    table = jobmeter.report("--group-by", "tag:cfg")
    assert {group["group"] for group in table["groups"]} == {f"cfg={value}" for value in values}
    assert not table["warnings"]


def test_masked_tags_never_pass_for_equal(jobmeter):
    for password in "hunter1", "hunter2":
        jobmeter("run", "--tag", f"db=pg://me:{password}@a,note={password}", "true", env={"DBPASS": password})
    jobmeter("run", "--tag", "db=pg://me@b,note=hunter1", "true")
    said = jobmeter("report", "--tag", "db=pg://me:hunter1@a", status=None)
    assert said.returncode and "'db' was masked as a secret" in said.stderr and "hunter" not in said.stderr
    for grouping in "db", "tag":
        assert "adds up 2 runs that may differ" in jobmeter("report", "--group-by", grouping).stderr
    assert "'db' is masked as a secret" in jobmeter("report", "--tag", "db=pg://me:***@a").stderr
    table = jobmeter.report("--tag", "note=hunter1")
    assert len(table["runs"]) == 1 and label(table, "/total/wall_seconds") == "partial"
    assert ["'note' masked as a secret" in warning for warning in table["warnings"]] == [True, True]
    assert not jobmeter.report("--tag", "db=pg://me@b,note=hunter1")["warnings"]


def test_masked_names_never_pass_for_equal(jobmeter):
    for module in KEY, KEY, KEY[:-1]:
        jobmeter("run", "sh", "-m", module, status=None)
    table = jobmeter.report("--group-by", "name")
    assert sorted(group["run_count"] for group in table["groups"]) == [1, 2] and not table["warnings"]
    assert KEY[7:-1].encode() not in all_text(jobmeter.folder)
    for password in "hunter1", "hunter2":
        jobmeter("run", "sh", f"{password}.sh", env={"DBPASS": password}, status=None)
    assert "The group ___ adds up 2 runs that may differ" in jobmeter("report", "--group-by", "name").stderr


def test_messages(jobmeter):
    for command in ["mysql -phunter"], ["DBPASS=hunter", "./load"]:
        said = jobmeter("run", *command, status=127).stderr
        assert "***" in said and "hunter" not in said
    assert b"hunter" not in all_text(jobmeter.folder)


@pytest.mark.plain_only
def test_every_front_end(jobmeter, python):
    arguments, env = ["mysql", "-phunter1", "hunter2"], {"DBPASS": "hunter2"}
    script = python.command("with jobmeter.measure(): pass")
    subprocess.run([*script, *arguments], env=jobmeter.env | env, cwd=jobmeter.folder, check=True)
    (jobmeter.folder / "app.py").touch()
    for words in (
        ["perun", "monitor", "--python", sys.executable, "app.py", *arguments],
        ["perun", "monitor", "--binary", "true", *arguments],
        ["workload-analyzer", shlex.join(["true", *arguments])],
    ):
        result = jobmeter(*words, env=env)
        assert "hunter" not in result.stdout + result.stderr
    stored = all_text(jobmeter.folder)
    assert b"hunter" not in stored and b"-p***" in stored


@pytest.mark.plain_only
def test_reports_mask_what_their_input_holds(jobmeter):
    about = {"record": "run", "name": "old", "run_id": "1", "host": "node", "unix": 1.7e9, "monotonic": synthetic.START}
    about |= {"command": ["mysql", "-phunter"], "settings": {"tag": {"dbpw": "hunter"}}}
    recording = synthetic.write(jobmeter.folder / "node.jmr", {"job_cpu_seconds": 1}, records=[about])
    summary = jobmeter.report(recording)
    assert summary["run"]["command"] == ["mysql", "-p***"] and summary["run"]["tags"] == {"dbpw": "***"}
    saved = jobmeter.folder / "saved.json"
    saved.write_text(json.dumps(summary).replace("***", "hunter"))
    assert jobmeter.report(saved) == summary
    for name in "text", "json", "csv", "html", "markdown", "latex", "svg", "tensorboard", "hdf5", "perun-json":
        jobmeter("report", recording, "--format", name, "-o", jobmeter.home / name)
    assert b"hunter" not in all_text(jobmeter.home) and b"-p***" in all_text(jobmeter.home)


@pytest.mark.plain_only
def test_huge_words_do_not_hold_up_the_job(jobmeter):
    """A rule that read the rest of a word again at each character would pass the limit on CPU time."""

    def limit_cpu_time():
        resource.setrlimit(resource.RLIMIT_CPU, (2, 2))

    units = "a=", "a:", "a://a:b", "key=id,", "'a ", "[", "eyJ", "-u ", "echo a|", "Ab1", "a/", "key:", "a@", "a/b@"
    # Each word has a run of its own, since on a busy machine all together outlast the wait for the recorder.
    for word in (unit * (120_000 // len(unit)) for unit in units):
        assert recorded(jobmeter, "mysql", "-phunter", word, preexec_fn=limit_cpu_time)[:2] == ["mysql", "-p***"]
