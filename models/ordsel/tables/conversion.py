"""Any table file to typed columns, in bounded memory.

Formats are guessed from the first rows. Every row then adds to the evidence, and if the whole file
shows other formats, it is read again in those. What still does not fit is refused.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ordsel.core.errors import Invalid, TooLarge
from ordsel.tables.columns import TextColumn, UnreadColumn, ValueColumn
from ordsel.tables.evidence import MOST_KEPT, Evidence
from ordsel.tables.formats import open_table
from ordsel.tables.inference import infer
from ordsel.tables.schemas import ReadOptions, TableInfo, TableLimits
from ordsel.tables.spelling import LINE, find_columns, show
from ordsel.tables.table import Table
from ordsel.tables.values import Format

SAMPLE_ROWS = 200
MOST_PASSES = 3


def convert(source: Path, target: Path, options: ReadOptions, limits: TableLimits) -> TableInfo:
    """Write `source` to `target` as Parquet, or raise `Invalid` or `TooLarge` and write nothing."""
    with TemporaryDirectory(dir=target.parent) as scratch:
        rows, info = read_table(source, options, limits, Path(scratch))
        rows.drop(LINE).sink_parquet(Path(scratch, "table"), compression="lz4")
        Path(scratch, "table").replace(target)
    return info


def read_table(
    source: Path,
    options: ReadOptions,
    limits: TableLimits,
    scratch: Path,
    features: Collection[str] = (),
) -> tuple[pl.LazyFrame, TableInfo]:
    """The rows, each with its `LINE`, from files in `scratch`.

    A model's `features` mark the header, and make these the rows of a prediction.
    """
    with open_table(source, options, limits, scratch=scratch, known=features) as table:
        conversion = _Conversion(table, options, scratch, limits.max_rows if features else None)
        formats = conversion.formats()
        for _ in range(MOST_PASSES):
            conversion.run(formats)
            conversion.trust_text()
            if conversion.settled or formats == (formats := conversion.formats()):
                break
    conversion.check()
    return conversion.finish()


class _Conversion:
    def __init__(
        self, table: Table, options: ReadOptions, scratch: Path, max_rows: int | None
    ) -> None:
        batches = (batch for batch in table.batches() if batch.height)
        sample = next(batches, None)
        if sample is None:
            raise Invalid("The table has no data rows.")
        categorical = find_columns(options.categorical, table.names, "categorical")
        # Text that stays text needs only its formats. If the sample shows all, those are known.
        few = not options.infer_types and sample.height <= MOST_KEPT["fitting"]
        second = list(islice(batches, int(few)))
        self.settled = few and not second
        self.begun: Iterator[pl.DataFrame] | None = chain([sample], second, batches)
        self.table, self.scratch, self.max_rows = table, scratch, max_rows
        self.options = options.model_copy(update={"categorical": categorical})
        self.evidence: dict[str, Evidence] = {}
        self.declared: dict[str, Format] = {}
        self.texts = {cells.name for cells in sample if cells.dtype == pl.String}
        blank = {"", *table.reading.missing}
        for cells in sample.head(SAMPLE_ROWS).drop(LINE, *table.categorical.union(categorical)):
            if cells.name in table.formats:
                self.declared[cells.name] = table.formats[cells.name]
            elif cells.dtype == pl.String:
                self.evidence[cells.name] = Evidence()
                texts = (text.strip() for text in cells.to_list() if text)
                self.evidence[cells.name].add_counts(Counter(t for t in texts if t not in blank))
            else:
                dated = cells.dtype.is_temporal()
                self.declared[cells.name] = Format("date" if dated else "number")
        self.columns: list[TextColumn | ValueColumn] = []
        self.parts: list[Path] = []
        self.last = pl.DataFrame()  # stays in memory, and is all of a small file
        self.rows = 0

    def formats(self) -> dict[str, Format]:
        return infer(self.evidence, self.options, self.table.reading.delimiter) | self.declared

    def run(self, formats: dict[str, Format]) -> None:
        """Type every batch, and keep it on disk until the final form of each column is known."""
        self.columns = [self._column(name, formats.get(name)) for name in self.table.names]
        self.parts, self.last, self.rows = [], pl.DataFrame(), 0
        batches, self.begun = self.begun, None
        if batches is None:
            self.table.left_out.clear()
        batches = batches or self.table.batches()
        for batch in batches if self.settled else _ahead(batches):
            self.rows += batch.height
            if self.max_rows and self.rows > self.max_rows:
                raise TooLarge(
                    f"A prediction takes at most {self.max_rows:,} rows. Send the file in parts."
                )
            if self.last.height:
                self.parts.append(self.scratch / f"{len(self.parts)}.arrow")
                self.last.write_ipc(self.parts[-1])
            self.last = pl.DataFrame([*(c.take(batch) for c in self.columns), batch[LINE]])
        for column in self.columns:
            if isinstance(column, TextColumn) and column.name in self.evidence and not self.settled:
                column.evidence.add_counts(column.spellings.counts)

    def _column(self, name: str, format: Format | None) -> TextColumn | ValueColumn:
        evidence = self.evidence.get(name, Evidence())
        evidence.restart()
        if format is None:
            return TextColumn(name, self.table, self.options, evidence)
        if name in self.texts and not self.options.infer_types:
            return UnreadColumn(name, self.table, format, evidence, settled=self.settled)
        return ValueColumn(name, self.table, format, evidence)

    def trust_text(self) -> None:
        """What a typed format calls text stays text, unless all of it reads as values."""
        if self.table.reading.format in ("parquet", "spss", "stata"):
            for column in self.columns:
                found = isinstance(column, ValueColumn) and column.refusal()
                if found and self.evidence.pop(column.name, None):
                    self.table.warn(f"Column {show(column.name)} was kept as text. {found[1]}")

    def check(self) -> None:
        found = (column.refusal() for column in self.columns if isinstance(column, ValueColumn))
        if refusals := [r for _, r in sorted(filter(None, found), key=lambda pair: pair[0])[:20]]:
            raise Invalid(
                refusals[0].detail,
                *(refusal.errors[0] for refusal in refusals),
                code="invalid_value",
            )

    def finish(self) -> tuple[pl.LazyFrame, TableInfo]:
        table = self.table
        table.warnings += [rows.describe(reason) for reason, rows in table.left_out.items()]
        kept = [
            (column, final)
            for position, (column, final) in enumerate((c.finish() for c in self.columns), 1)
            # Without a name or a value, it is only a margin.
            if not (table.reading.header_row and column.name == f"column_{position}")
            or column.missing < self.rows
        ]
        columns = [column for column, _ in kept]
        decimals = {column.format for column in columns} & {".", ","}
        table.reading.decimal = decimals.pop() if len(decimals) == 1 else None
        earlier = [pl.scan_ipc(self.parts, glob=False)] if self.parts else []
        rows = pl.concat([*earlier, self.last.lazy()])
        info = TableInfo(
            rows=self.rows, columns=columns, reading=table.reading, warnings=table.warnings
        )
        return rows.select(*(final for _, final in kept), LINE), info


def _ahead(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Each batch is split on another thread while the one before it is typed."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch
