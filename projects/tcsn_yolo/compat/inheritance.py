"""Ways for one config to inherit another. Each replaces what would be an error in MMEngine 0.10.7."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs; a checkout has them at its top level.
CONFIG_DIR = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"


def mend(reader: Any) -> None:
    """Takes the module `mmengine.config.config`."""
    _find_packages(reader)
    _accept_our_prefix(reader.Config)
    _keep_scopes_out_of_collate_functions(reader.Config)
    _let_read_base_take_any_config(reader.Config)


def _find_packages(reader: Any) -> None:
    """MMEngine asks pkg_resources, which setuptools no longer has."""
    from mmengine.config.utils import MODULE2PACKAGE

    modules = {package: module for module, package in MODULE2PACKAGE.items()}

    def folder(package: str) -> str:
        if package == _PACKAGE.name:
            return str(CONFIG_DIR.parent)
        if not (spec := find_spec(modules.get(package, package))):
            raise ModuleNotFoundError(f"{package} is not installed", name=package)
        return str(Path(str(spec.origin)).parent)

    reader.get_installed_path = folder
    reader.is_installed = lambda package: bool(folder(package))


def _accept_our_prefix(config: Any) -> None:
    """`_base_ = "tcsn_yolo::tcsn_yolo_n.py"`. MMEngine knows only OpenMMLab's own packages."""
    stock = config._get_cfg_path

    def locate(base: str, child: str) -> tuple[str, str | None]:
        package, _, name = base.rpartition("::")
        return (str(CONFIG_DIR / name), None) if package == _PACKAGE.name else stock(base, child)

    config._get_cfg_path = staticmethod(locate)


def _keep_scopes_out_of_collate_functions(config: Any) -> None:
    """`mmyolo::` marks every section with `_scope_`, which the Runner would pass on to `yolov5_collate`."""
    stock = config._file2dict

    def read(*args: Any, **kwargs: Any) -> tuple[Any, ...]:
        content, *rest = stock(*args, **kwargs)
        for section in content.values():
            if isinstance(section, dict) and isinstance(section.get("collate_fn"), dict):
                section["collate_fn"].pop("_scope_", None)
        return content, *rest

    config._file2dict = staticmethod(read)


def _let_read_base_take_any_config(config: Any) -> None:
    """`with read_base()` refuses a config that has a `_base_`, as ours do."""
    stock = config._parse_lazy_import

    def read(file: str) -> tuple[Any, set[str]]:
        if config._is_lazy_import(file) or not config._get_base_files(file):
            return stock(file)
        return config._dict_to_config_dict_lazy(config._file2dict(file)[0]), set()

    config._parse_lazy_import = staticmethod(read)
