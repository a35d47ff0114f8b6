from assessments.discovery import import_modules

import_modules(__name__)
