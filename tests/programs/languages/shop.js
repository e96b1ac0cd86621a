// Does what its argument names, and prints what it measured of itself as JSON.
"use strict";
const { execFileSync } = require("child_process");
const { pbkdf2 } = require("crypto");
const { Worker, isMainThread } = require("worker_threads");

function mix(count) {
    let sum = 0;
    for (let i = 0; i < count; i++) sum = (sum * 31 + i) | 0;
    return sum;
}

// Both are small, so the optimizer makes them part of their caller.
const light = () => mix(2000);
const heavy = () => mix(6000);

function both() {
    let sum = 0;
    for (let i = 0; i < 100; i++) sum += light() + heavy();
    return sum;
}

function repeat(milliseconds, work) {
    const cpuMs = () => process.cpuUsage().user / 1000;
    for (const end = cpuMs() + milliseconds; cpuMs() < end; ) work();
}

class Shop {
    größe() {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
    }

    restock() {
        execFileSync("sleep", ["0.3"]);
    }
}

// Closures that die young, each of which is only ever called by its own maker.
function makeLeft(size) {
    return [size].map(function left(count) {
        return new Array(count).fill(0).join().length;
    });
}

function makeRight(size) {
    return [size].map(function right(count) {
        return new Array(count).fill(0).join().length;
    });
}

function timed(work) {
    const began = process.hrtime.bigint();
    work();
    return Number(process.hrtime.bigint() - began);
}

const scenarios = {
    inlined: () => repeat(800, both),
    closures: () => repeat(800, () => makeLeft(50)[0] + makeRight(50)[0]),
    turns() {
        const shop = new Shop();
        mix(1);
        setTimeout(() => {
            const took = {
                größe: timed(() => shop.größe()),
                restock: timed(() => shop.restock()),
                repeat: timed(() => repeat(400, both)),
            };
            console.log(JSON.stringify(took));
        }, 400);
    },
    pool: () => pbkdf2("secret", "salt", 2e6, 32, "sha256", () => {}),
    worker: () => new Worker(__filename),
    serve() {
        const server = require("http").createServer();
        server.listen(0, "127.0.0.1", () => setTimeout(() => server.close(), 700));
    },
    // A busy program with threads, whose output shows what it can see of its own setting.
    busy() {
        const digests = [];
        for (let i = 0; i < 4; i++)
            pbkdf2("secret", `${i}`, 1e5, 8, "sha256", (_, key) => (digests[i] = key.toString("hex")));
        new Worker(__filename).on("exit", (status) => {
            process.on("exit", () => console.log(digests, both(), status));
        });
        console.log(process.execArgv, process.env.NODE_OPTIONS, Object.keys(require.cache));
        process.exitCode = 3;
    },
};

if (isMainThread) scenarios[process.argv[2]]();
else repeat(600, both);
