// A mix of what programs do: recursion, sorting with a callback, strings, maps and garbage.
"use strict";

function fibonacci(n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function checksum(text) {
    let sum = 0;
    for (let i = 0; i < text.length; i++) sum = (sum * 31 + text.charCodeAt(i)) | 0;
    return sum;
}

function makeOrders(count) {
    const orders = [];
    for (let id = 0; id < count; id++) orders.push({ id, cents: (id * 7919) % 10007 });
    return orders;
}

function tally(orders) {
    const counts = new Map();
    for (const { cents } of orders) counts.set(cents, (counts.get(cents) ?? 0) + 1);
    return counts.size;
}

function serialize(orders) {
    return JSON.stringify(orders);
}

function round() {
    const orders = makeOrders(20000);
    const text = serialize(orders);
    let sum = fibonacci(30) + tally(orders);
    for (let i = 0; i < 8; i++) sum += checksum(text);
    return sum;
}

for (let i = 0; i < Number(process.argv[2]); i++) round();
