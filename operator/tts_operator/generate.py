"""Writes the files that are derived from the API models. Run from the repository's root."""

import json
from pathlib import Path

import yaml

from tts_operator.api.crd import custom_resource_definition, json_schema
from tts_operator.api.reference import api_reference


def generated_files() -> dict[str, str]:
    crd = "# Generated from the API models by `make generate`.\n" + yaml.safe_dump(
        json.loads(json.dumps(custom_resource_definition())), sort_keys=False, width=110
    )
    return {
        "crds/ttsdeployments.yaml": crd,
        "schema/ttsdeployment.json": json.dumps(json_schema(), indent=2) + "\n",
        # Helm reads nothing outside a chart's folder.
        "charts/tts-operator/files/ttsdeployments.yaml": crd,
        "docs/api.md": api_reference(),
    }


if __name__ == "__main__":
    for name, text in generated_files().items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
