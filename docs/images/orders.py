"""The program in flame.svg: it loads, checks, stores and archives made-up orders until stopped.

python3 orders.py &
btstack $! -d 30 -f flame --title orders.py -o flame.svg
"""

import hashlib
import json
import re
import sqlite3
import zlib
from dataclasses import dataclass
from decimal import Decimal

EMAIL = re.compile(r"[\w.]+@(\w+\.)+\w+")


@dataclass
class Order:
    number: int
    email: str
    price: Decimal


def parse_order(line: str) -> Order:
    fields = json.loads(line)
    return Order(fields["number"], fields["email"], Decimal(fields["price"]))


def is_valid(order: Order) -> bool:
    return order.price > 0 and EMAIL.fullmatch(order.email) is not None


def load(lines: list[str]) -> list[Order]:
    return list(filter(is_valid, map(parse_order, lines)))


def shard(order: Order) -> bytes:
    return hashlib.sha256(order.email.encode()).digest()


def store(orders: list[Order]) -> None:
    database = sqlite3.connect(":memory:")
    database.execute("create table orders (number primary key, email, price)")
    rows = [(order.number, order.email, float(order.price)) for order in sorted(orders, key=shard)]
    database.executemany("insert into orders values (?, ?, ?)", rows)
    database.execute("select email, sum(price) from orders group by email").fetchall()
    database.close()


def archive(lines: list[str]) -> bytes:
    return zlib.compress("\n".join(lines).encode(), 9)


def main() -> None:
    lines = [
        json.dumps({"number": number, "email": f"buyer{number % 977}@shop.example", "price": f"{number % 89}.50"})
        for number in range(20_000)
    ]
    while True:
        store(load(lines))
        archive(lines)


if __name__ == "__main__":
    main()
