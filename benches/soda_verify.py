"""Has Soda Core verify every contract in ./contracts, in one process and one session."""

import json
from pathlib import Path

from soda_core.common.yaml import ContractYamlSource, DataSourceYamlSource
from soda_core.contracts.contract_verification import ContractVerificationSession

result = ContractVerificationSession.execute(
    contract_yaml_sources=[
        ContractYamlSource.from_file_path(str(path)) for path in sorted(Path("contracts").iterdir())
    ],
    data_source_yaml_sources=[DataSourceYamlSource.from_file_path("source.yaml")],
)
print(json.dumps({"summary": {"passed": result.number_of_checks_passed, "failed": result.number_of_checks_failed}}))
