"""Tries mutants, and prints one example of each distinct way in which nirshade fails on them.

    python tests/mutants.py glsl 200000            # that many different mutants through one reader and every output
    python tests/mutants.py glsl 1000 --run        # that many different compute mutants run, on guarded arrays
    python tests/mutants.py glsl 1 --first 4711 --show

The work is done in a child process, so that a crash or a hang is one more failure.
"""

import argparse
import collections
import faulthandler
import hashlib
import multiprocessing
import resource
import signal
import sys
import traceback

import mutations

import nirshade

CPU_SECONDS = 10  # for one mutant, which should take a thousandth of that
MEMORY = 4 << 30


def read(language, mutant):
    shader = nirshade.compile(mutant.content, language=language, **mutant.options)
    for output in [shader.to_glsl_ir] * shader.is_glsl + [shader.to_spirv, shader.to_nir, shader.reflect]:
        output()
    return shader


def signature(error):
    frames = [
        f"{frame.filename.rpartition('nirshade/')[2]}:{frame.lineno}"
        for frame in traceback.extract_tb(error.__traceback__)
    ]
    return f"{type(error).__name__} at {' < '.join(frames[:-3:-1])}"


class Trial:
    def __init__(self, language, is_run):
        self.language = language
        self.is_run = is_run
        seeds = mutations.seeds(language)
        self.mutator = mutations.mutator(language, list(filter(self.is_compute, seeds)) if is_run else seeds)
        self.seen = {self.digest(seed.content) for seed in seeds}

    def is_compute(self, seed):
        return read(self.language, seed).reflect().stage == "comp"

    def digest(self, content):
        return hashlib.blake2b(content if isinstance(content, bytes) else content.encode(), digest_size=8).digest()

    def is_new(self, content, news):
        digest = self.digest(content)
        if digest in self.seen:
            return False
        self.seen.add(digest)
        news.append(digest)
        return True

    def outcome(self, number, news):
        """None for a mutant that does not count: one seen before, or one that was to be run and cannot be."""
        mutant = self.mutator.mutant(number)
        if not self.is_new(mutant.content, news):
            return None
        try:
            shader = read(self.language, mutant)
        except nirshade.CompileError as error:
            if not error.diagnostics[0].file:
                raise
            return None if self.is_run else "refused"
        if not self.is_run:
            return "compiled"
        import guarded

        return guarded.run(shader, number) if self.is_new(shader.to_spirv(), news) else None

    def work(self, number, count, current, results):
        """Sends an outcome for each mutant, in batches. `current` outlives a crash."""
        faulthandler.enable()
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        while count:
            current.value, news, message = number, [], ""
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)  # which ends the process, even in compiled code
            try:
                outcome = self.outcome(number, news)
            except Exception as error:
                outcome, message = signature(error), str(error)[:200]
            if outcome:
                results.send((number, outcome, message, news))
                count -= 1
            number += 1

    def outcomes(self, number, count):
        context = multiprocessing.get_context("fork")
        current = context.RawValue("q")
        while count:
            results, sender = context.Pipe(duplex=False)
            child = context.Process(target=self.work, args=(number, count, current, sender), daemon=True)
            child.start()
            sender.close()
            try:
                while count:
                    number, outcome, message, news = results.recv()
                    self.seen.update(news)
                    count -= 1
                    yield number, outcome, message
            except EOFError:
                child.join()
                number, count = current.value + 1, count - 1
                yield current.value, f"{signal.Signals(-child.exitcode).name} at mutant {current.value}", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("language", choices=mutations.LANGUAGES)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the number of the first mutant")
    parser.add_argument("--run", action="store_true")
    parser.add_argument("--show", action="store_true", help="write the first mutant out, and try it in this process")
    arguments = parser.parse_args()
    trial, tally = Trial(arguments.language, arguments.run), collections.Counter()
    if arguments.show:
        content = trial.mutator.mutant(arguments.first).content
        sys.stdout.buffer.write(content if isinstance(content, bytes) else content.encode())
        sys.stdout.flush()
        print(trial.outcome(arguments.first, []), file=sys.stderr)
        return 0
    for number, outcome, message in trial.outcomes(arguments.first, arguments.count):
        if not tally[outcome] and " at " in outcome:
            print(f"mutant {number}: {outcome}: {message}", flush=True)
        tally[outcome] += 1
    failures = sum(count for outcome, count in tally.items() if " at " in outcome)
    print(
        *[f"{count} {outcome}," for outcome, count in sorted(tally.items()) if " at " not in outcome],
        failures,
        "failed",
    )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
