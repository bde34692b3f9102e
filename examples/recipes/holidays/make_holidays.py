# Writes holidays.json. It needs `pip install holidays`. Set your country, region and years.
import json
from pathlib import Path

import holidays

days = holidays.country_holidays("DE", subdiv="BE", years=[2027, 2028], language="en_US")
names = {day.isoformat(): name for day, name in sorted(days.items())}
Path("holidays.json").write_text(json.dumps(names, indent=2) + "\n")
