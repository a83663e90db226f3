"""Prints random queries over every type, for Hive to answer: random_cases.py SEED COUNT."""

import random
import sys

# Each column's type, and its value in each row.
COLUMNS = {
    "y": ("TINYINT", "0 1 -1 127 -128 7 2 100"),
    "i": ("INT", "0 7 -7 2147483647 -2147483648 3 2 1000"),
    "l": ("BIGINT", "0 5 -2 9223372036854775807 9007199254740993 -3 10 123456789"),
    "f": ("FLOAT", "0 1.5 -2.25 3.4E38 0.1 1E-5 7 16777216"),
    "d": ("DOUBLE", "0 2.5 -0.5 1E300 1.005 -0.0 1E7 123456.789"),
    "m": ("DECIMAL(10,2)", "0 10 -2.5 99999999.99 0.01 1.05 7 -0.99"),
    "w": ("DECIMAL(38,10)", "0 1 -0.0000000001 9999999999999999999.9 2.5 3.3333333333 -7 100"),
    "s": ("STRING", "hello 10 -1.9 张三 1e3 007 2024-01-15 a%b_c"),
    "c": ("VARCHAR(12)", "a 1 2.50 张三丰 HELLO 2024-03-01 x 0"),
    "b": ("BOOLEAN", "true false true false true true false false"),
    "e": ("DATE", "2024-01-15 2024-02-29 1970-01-01 1969-12-31 9999-01-01 2000-03-01 1989-05-11 2024-12-31"),
    "t": (
        "TIMESTAMP",
        "2024-01-15+00:00:00 2024-02-29+23:59:59.5 1970-01-01+00:00:01 1969-12-31+12:00:00 2038-01-19+03:14:08 "
        "2000-03-01+01:02:03.000004 1989-05-11+00:30:00 2024-12-31+10:00:00",
    ),
}
# Alternatives, separated by semicolons. Each {kind} is a hole for a smaller expression.
LEAVES = {
    "number": "y; i; i; l; d; m; m; w; f; 0; 1; 2; -3; 100; 2.5; 0.10; 1e2; 3000000000; NULL",
    "text": "s; s; c; ''; '10'; 'a'; ' x '; '2024-01-15'; '1.50'; NULL",
    "time": "e; t; DATE '2024-01-15'; '2024-01-15'; '2024-02-29 10:00:00'",
    "test": "b; true; false",
}
CHOOSERS = "if({test}, @, @); nvl(@, @); coalesce(@, @, @); CASE WHEN {test} THEN @ END; nullif(@, @); "
NUMBER_TYPES = "TINYINT; SMALLINT; INT; BIGINT; FLOAT; DOUBLE; DECIMAL; DECIMAL(5,1); DECIMAL(38,18); DECIMAL(20,4)"
FORMS = {
    "number": "".join(f"({{number}} {operator} {{number}}); " for operator in "+-*/%" * 2)
    + "".join(f"CAST({{number}} AS {kind}); CAST({{text}} AS {kind}); " for kind in NUMBER_TYPES.split("; "))
    + CHOOSERS.replace("@", "{number}") * 2
    + """abs({number}); (- {number}); round({number}); round({number}, 1); round({number}, -1); floor({number});
    ceil({number}); length({text}); ({text} + {number}); datediff({time}, {time}); year({time}); month({time});
    day({time}); hour({time}); minute({time}); second({time})""",
    "text": CHOOSERS.replace("@", "{text}")
    + """CAST({number} AS STRING); CAST({time} AS STRING); CAST({test} AS STRING); CAST({text} AS VARCHAR(3));
    concat({text}, {number}); concat({text}, {time}); concat_ws('-', {text}, {text}); upper({text}); trim({text});
    substr({text}, y); substr({text}, -2, 1); substr({number}, 2, i); nvl({text}, {number});
    date_format({time}, 'yyyy/MM/dd HH:mm'); CASE {number} WHEN {number} THEN {text} ELSE {text} END""",
    "time": """to_date({time}); date_add({time}, y); date_sub({time}, 1); CAST({time} AS DATE); CAST({text} AS DATE);
    CAST({time} AS TIMESTAMP); nvl({time}, {time})""",
    "test": "".join(
        f"({{{left}}} {operator} {{{right}}}); "
        for left, right in [("number", "number"), ("text", "text"), ("time", "time"), ("text", "number")]
        for operator in ["=", "<", ">=", "<>", "<=>"]
    )
    + """({test} AND {test}); ({test} OR {test}); (NOT {test}); ({number} IS NULL); ({text} IS NOT NULL);
    ({number} IN (0, 7, 2)); ({number} NOT IN (1, NULL)); ({text} IN ('a', '10')); ({text} LIKE '%l_o');
    ({number} BETWEEN {number} AND {number}); ({time} BETWEEN {time} AND {time}); ({text} RLIKE '^[0-9]+$')""",
}


def expression(kind, depth):
    first, *rest = random.choice((FORMS if depth else LEAVES)[kind].split(";")).strip().split("{")
    holes = (part.split("}") for part in rest)
    return first + "".join(expression(hole, random.randrange(depth)) + after for hole, after in holes)


def main(seed, count):
    random.seed(seed)
    print(f"-- Made by random_cases.py {seed} {count}.")
    print(f"CREATE TABLE r ({', '.join(f'{name} {kind}' for name, (kind, _) in COLUMNS.items())})")
    print(f"CREATE TABLE written ({', '.join(f'{name} STRING' for name in COLUMNS)})")
    rows = zip(*([*values.split(), None] for _, values in COLUMNS.values()), strict=True)
    rows = (", ".join(f"'{cell.replace('+', ' ')}'" if cell else "NULL" for cell in row) for row in rows)
    print(f"INSERT INTO written VALUES ({'), ('.join(rows)})")
    print(f"INSERT INTO r SELECT {', '.join(COLUMNS).replace('b', 'length(b) = 4')} FROM written")
    for _ in range(count):
        print(f"SELECT {expression(random.choice(['number', 'number', 'test', *FORMS]), random.randint(1, 3))} FROM r")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
