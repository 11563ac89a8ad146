"""GoogleSQL's reference engine, from the `zetasql` package."""

from functools import cache

from zetasql import types
from zetasql.api import CatalogBuilder, PreparedQuery


@cache
def _setting():
    language = types.LanguageOptions.maximum_features()
    language.product_mode = types.ProductMode.PRODUCT_EXTERNAL  # the types that BigQuery has
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    catalog = CatalogBuilder("catalog").with_builtin_functions(functions).build()
    return types.AnalyzerOptions(language_options=language), catalog


def _plain(value):
    kind = value.WhichOneof("value")
    found = kind and getattr(value, kind)
    return list(map(_plain, found.element)) if kind == "array_value" else found


def execute(query):
    options, catalog = _setting()
    builder = PreparedQuery.builder().set_sql(query).set_analyzer_options(options)
    with builder.set_catalog(catalog).prepare() as prepared:
        rows = prepared.execute().to_proto().content.table_data.row
    return [tuple(map(_plain, row.cell)) for row in rows]
